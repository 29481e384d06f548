import math

import pytest
import torch

import lib
from lib.hermite import basis


def test_oracles():
    target = lib.SingleIndex(basis(3), 50)
    other = torch.nn.functional.normalize(torch.eye(50)[0] - target.theta[0] * target.theta, dim=0)
    w = 0.2 * target.theta + 0.96**0.5 * other
    assert float(lib.Oracle(target, 0.001).ask(w, basis(3))) == pytest.approx(0.008 - 0.001)
    assert lib.Oracle(target, 0.01).ask(w, basis(3)) == 0
    general = lib.Oracle(target, 0, correlational=False).ask(w, basis(2), lambda y: y**2)
    assert float(general) == pytest.approx(3 * 2**0.5 * 0.04 / 92**0.5)
    with pytest.raises(ValueError, match="CSQ"):
        lib.Oracle(target, 0.01).ask(w, basis(2), torch.abs)


@pytest.mark.parametrize("kappa", [1.0, -1.0, 0.999, -0.97, 0.5])
def test_the_oracle_keeps_its_tolerance_across_jumps(kappa):
    target = lib.SingleIndex(torch.sign, 2)
    across = target.theta.flip(0) * torch.tensor([1, -1])
    w = kappa * target.theta + (1 - kappa**2) ** 0.5 * across
    answer = float(lib.Oracle(target, 0).ask(w, torch.sign))
    assert answer == pytest.approx(2 / math.pi * math.asin(kappa), abs=1e-6)
