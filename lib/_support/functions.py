"""A user's function: how to call it on tensors, however it is written, and what it reads."""

import copy
import dis
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType
from typing import Any

import numpy as np
import torch
from torch import Tensor

Link = Callable[[Any], Any]
TensorFunction = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Elementwise:
    """A checked ``function``, and the way to ``call`` it on a vector."""

    function: Link
    call: Callable[[Link, Tensor], Any]

    def __call__(self, z: Tensor) -> Tensor:
        # A learned link has parameters, whose gradients are nobody's business here.
        with torch.set_grad_enabled(torch.is_grad_enabled() and z.requires_grad):
            values = self.call(self.function, z.reshape(-1))
        return torch.as_tensor(values).to(z).reshape(z.shape)


class _NothingReturned(TypeError):
    """numpy would read None as NaN, and hide the cause."""


class _Probe(Tensor):
    """math.sin and its like read their input as a float. On a plain tensor, torch would warn."""

    def __float__(self) -> float:
        return float(self.item())


def _returned(values: Any) -> Any:
    if values is None:
        raise _NothingReturned("The function returned None. Is a return statement missing?")
    return values


def as_function(function: Link, name: str = "link") -> Elementwise:
    """Find out how to call ``function``, and check that each output depends on one input alone."""
    if isinstance(function, Elementwise):
        return function
    if not callable(function):
        raise TypeError(f"{name} must be a function of one variable, got {function!r}.")
    calls: list[Any] = [_through_torch, _through_numpy, _through_python]
    failures = []
    with torch.inference_mode(False), torch.enable_grad():
        if isinstance(function, torch.nn.Module):
            function = copy.deepcopy(function).double().eval().requires_grad_(False)
            calls = [_through_module] if function.state_dict() else calls
        # numpy cannot read a tensor that requires gradients, which tells the two libraries apart.
        probe = torch.linspace(0.13, 1.37, 17, dtype=torch.float64).as_subclass(_Probe)
        probe.requires_grad_()
        for call in calls:
            try:
                shape = tuple(call(function, probe).shape)
            except _NothingReturned:
                raise TypeError(f"{name} returned None. Is a return statement missing?") from None
            except Exception as error:
                failures.append(f"{type(error).__name__}: {error}")
                continue
            if shape == probe.shape:
                return _checked(Elementwise(function, call), name)
            failures.append(f"{len(probe)} inputs gave an output of shape {shape}")
    raise TypeError(f"{name} must map each number to a number. It failed with {failures[0]}")


def _checked(function: Elementwise, name: str) -> Elementwise:
    probe = torch.linspace(-2.9, 3.1, 24, dtype=torch.float64)
    others = probe.new_tensor([-12.7, 11.3, -0.1, 0.2, 0.5])
    try:
        alone, among_others = function(probe), function(torch.cat([others, probe.flip(0)]))
    except (ValueError, ArithmeticError):  # such as math.log, as a transform of positive labels
        return function
    rounding = 1e-6 * float(alone.detach().nan_to_num(0, 0, 0).abs().max())
    if not torch.allclose(
        alone, among_others[len(others) :].flip(0), atol=rounding, equal_nan=True
    ):
        raise ValueError(
            f"{name} gave two values for one input: it is random, or looks at its other inputs, "
            "as z.mean() does. A target takes noise= and standardize= for those purposes."
        )
    return function


def _through_torch(function: Link, z: Tensor) -> Any:
    values = _returned(function(z.clone()))  # the function may work in place
    if not isinstance(values, Tensor):
        raise TypeError(f"it returned {type(values).__name__}")
    return values


def _through_module(module: torch.nn.Module, z: Tensor) -> Any:
    return module.to(z.device)(z.to(torch.float64, copy=True))


def _through_numpy(function: Link, z: Tensor) -> Any:
    with np.errstate(all="ignore"):
        values = _returned(function(z.detach().cpu().numpy().copy()))
    return np.ma.array(values, dtype=float, copy=True).filled(np.nan)


def _through_python(function: Link, z: Tensor) -> Any:
    values = np.full(len(z), np.nan)
    for i, value in enumerate(z.tolist()):
        with suppress(OverflowError):  # math raises it far out, where torch would go on
            values[i] = float(_returned(function(value)))
    return values


def instructions(code: CodeType) -> list[dis.Instruction]:
    inner = [instructions(item) for item in code.co_consts if isinstance(item, CodeType)]
    return sum(inner, list(dis.get_instructions(code)))


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that the code names, also in its inner functions."""
    return [step.argval for step in instructions(code) if step.opcode in dis.hasname]
