"""The two-layer network, equation (3.1) of the batch-reuse paper."""

import copy
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import Parameter

from lib._support import checks, seeds
from lib._support.arrays import as_tensor
from lib._support.functions import Link
from lib.training.regressor import Regressor, in_pieces
from lib.training.samples import Samples
from lib.training.saving import State, described, read_notes
from lib.two_layer import activations
from lib.two_layer.activations import Activation, Family, LogCosh, Polynomial, ReLU

MEMORISED_PER_DIMENSION = 30  # up to about this many rows, a first layer can fit their noise
_OURS = (LogCosh, Polynomial, ReLU, activations.Custom)


def random_biases(width: int, reach: float, seed: int) -> Tensor:
    """The biases of Phase II, uniform on ``[-reach, reach]``."""
    uniform = torch.rand(width, generator=seeds.stream(seed, "biases"), dtype=torch.float64)
    return reach * (2 * uniform - 1)


class TwoLayerNetwork(Regressor):
    """``f(x) = mean_j a_j * activation(w_j . x + b_j) + intercept``, in float64.

    It starts with ``w`` uniform on the sphere, ``a = +-output_scale`` in equal numbers, and
    ``b`` and the intercept at 0. The default activation is ``log cosh(z + shift)``, with the
    neurons' shifts evenly spaced from 0.1 to 0.5.

    >>> TwoLayerNetwork(d=8, width=4)(torch.zeros(5, 8)).shape
    torch.Size([5])
    """

    def __init__(
        self,
        d: int,
        width: int = 128,
        *,
        activation: Link | Family | None = None,
        output_scale: float = 0.1,
        seed: int = 0,
    ) -> None:
        super().__init__(checks.integer("d", d, least=2))
        width = checks.integer("width", width)
        self.w = Parameter(seeds.sphere(seeds.stream(seed, "first layer"), width, self.d))
        self.activation = activations.as_activation(activation, width, seed)
        signs = activations.output_signs(width)
        self.a = Parameter(checks.number("output_scale", output_scale) * signs)
        self.b = Parameter(torch.zeros_like(signs))
        self.intercept = Parameter(signs.new_zeros(()))

    @classmethod
    def from_state_dict(cls, state: State, *, activation: Link | None = None) -> "TwoLayerNetwork":
        """Rebuild a saved network. An activation of your own must be given again."""
        cls._require(state, "w", "a", "b", "intercept")
        (width, d), code = state["w"].shape, read_notes(state).get("code")
        # A class of the user's may keep its numbers under the same names as a built-in one.
        own_class = isinstance(activation, Activation) and type(activation) not in _OURS
        built_in = code is None and not own_class
        if built_in and "activation.coefficients" in state:
            activation = Polynomial(state["activation.coefficients"].cpu())
        elif built_in and "activation.shift" in state:
            activation = LogCosh(state["activation.shift"].cpu())
        elif activation is None and code == _signature(ReLU()):
            activation = ReLU()
        elif activation is None:
            raise ValueError("This state has no built-in activation. Pass yours as activation=.")
        return cls(d, width, activation=activation)._filled(state)

    def replace(self, **weights: Any) -> Self:
        """A copy with other values of ``w``, ``a``, ``b`` or ``intercept``. They broadcast."""
        checks.keywords(weights, ("w", "a", "b", "intercept"))
        network = copy.deepcopy(self)
        for name, given in weights.items():
            old, new = getattr(network, name).data, as_tensor(name, given)
            if new.shape != old.shape[old.ndim - new.ndim :]:
                raise ValueError(f"{name} has shape {tuple(old.shape)}, got {tuple(new.shape)}.")
            old.copy_(new)
        return network

    def _foreign_code(self) -> str | None:
        return _signature(self.activation)

    def standardized(self, x: Tensor) -> Tensor:
        def total(rows: Tensor) -> Tensor:
            return self.activation(torch.addmm(self.b, rows, self.w.T)) @ self.a

        return in_pieces(total, x, len(self.a)) / len(self.a) + self.intercept

    def extra_repr(self) -> str:
        return f"d={self.d}, width={len(self.a)}"


def copy_for(network: TwoLayerNetwork, samples: Samples) -> TwoLayerNetwork:
    """A copy of a caller's network that can go on training on these samples."""
    if not isinstance(network, TwoLayerNetwork):
        kind = type(network).__name__
        raise TypeError(f"Expected a TwoLayerNetwork, such as fit.network, got {kind}.")
    if network.d != samples.d:
        raise ValueError(f"The network has d={network.d}, and the data has d={samples.d}.")
    network = copy.deepcopy(network).to(samples.device)
    network.columns = network.columns or samples.columns
    return network


def _signature(activation: Activation) -> str | None:
    """What tells this activation from others, unless its saved numbers do."""
    if type(activation) not in _OURS:
        return f"the activation {described(activation)}"
    if isinstance(activation, LogCosh | Polynomial):
        return None
    points = (-1.3, 0.4, 7.1)
    values = activation(torch.tensor(points, dtype=torch.float64)).tolist()
    return f"an activation that maps {points} to ({', '.join(f'{v + 0:.4g}' for v in values)})"
