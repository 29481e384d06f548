"""Argument checks whose errors say what came and what to change."""

import difflib
import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any

import psutil
import torch

Device = str | torch.device

# A loop over this many samples or steps would take days at the least.
LONGEST_RUN = 10**10
# Far past where float64 overflows, and still quick to refuse.
HIGHEST_DEGREE = 2000
# A job smaller than this is not worth asking the system about.
_SMALL_BYTES = 2**27


def integer(name: str, value: Any, least: int = 1, most: float = 1e300) -> int:
    """Return ``value`` as an int. Whole floats such as ``1e6`` count."""
    if isinstance(value, torch.Tensor) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if value > most:  # type: ignore[operator]
        limit = f"{most:,}" if most < 10**15 else f"{most:g}"
        raise ValueError(f"{name} is too large to compute with. Keep it to {limit} at the most.")
    if value < least or not float(value).is_integer():
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")
    return int(value)  # type: ignore[call-overload]


def count(name: str, value: Any, least: int = 1) -> int:
    """A number of samples or steps that a loop can get through."""
    return integer(name, value, least, LONGEST_RUN)


def budget(samples: Any, least: int = 1) -> int:
    """A number of samples, rounded up, since a prediction or a fitted law is seldom whole."""
    if isinstance(samples, numbers.Real) and samples == math.inf:
        raise ValueError("samples is infinite. From a prediction, that means no budget is enough.")
    fractional = isinstance(samples, float) and samples > least
    return integer("samples", math.ceil(samples) if fractional else samples, least)


def degree(name: str, value: Any, least: int = 0) -> int:
    """The degree of a polynomial, or a power."""
    return integer(name, value, least, HIGHEST_DEGREE)


def number(
    name: str, value: object, low: float = 0.0, high: float = math.inf, *, closed: bool = False
) -> float:
    """Return ``value`` as a finite float between the bounds, which count only if ``closed``."""
    if isinstance(value, torch.Tensor) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    result = float(value)
    if not math.isfinite(result) or not (low <= result <= high if closed else low < result < high):
        bounds = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
        raise ValueError(f"{name} must be a finite number in {bounds}, got {value!r}.")
    return result


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def several(name: str, values: Any, least: int = 1) -> list[Any]:
    """Return ``values`` as a list."""
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{name} must be a list of values, such as [{values!r}].")
    if len(values := list(values)) < least:
        raise ValueError(f"{name} is empty. Give at least one value.")
    return values


def choice(name: str, value: object, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}.")


def keywords(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a misspelt setting, with the nearest that exists."""
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(known)}."
            raise TypeError(f"There is no setting called {name!r}. {hint}")


def device(name: Device) -> torch.device:
    """Return the device, if this machine has it and it can compute in float64."""
    try:
        found = torch.device(name)
    except RuntimeError as error:
        raise ValueError(f"device must be 'cpu' or 'cuda', got {name!r}.") from error
    choice("device", found.type, ("cpu", "cuda"))
    default_device()
    if found.type == "cuda" and (found.index or 0) >= torch.cuda.device_count():
        seen = torch.cuda.device_count() or "no"
        raise ValueError(f"device={name!r} was asked for, but torch sees {seen} GPU. Use 'cpu'.")
    return found


def default_device() -> None:
    if (default := torch.empty(0).device.type) != "cpu":
        raise ValueError(
            f"torch's default device is {default!r}, but lib draws its random numbers on the CPU. "
            f"Call torch.set_default_device('cpu'), and pass device={default!r} to lib."
        )


def memory(floats: int, job: str, remedy: str, where: Device = "cpu") -> None:
    """Refuse a job that holds more float64 numbers at once than the device has room for."""
    size = min(8 * floats, 10**30)
    if size >= _SMALL_BYTES and size > (free := _free_bytes(device(where))):
        raise ValueError(
            f"{job} would need about {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB are free. {remedy}"
        )


def _free_bytes(where: torch.device) -> int:
    if where.type == "cpu":
        return psutil.virtual_memory().available
    # Torch 2.4 wants the GPU's index, which a plain "cuda" lacks.
    gpu = torch.cuda.current_device() if where.index is None else where.index
    idle = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return torch.cuda.mem_get_info(gpu)[0] + idle
