"""The warnings that lib gives, one error, and a way to point them at the caller's own line."""

import inspect
import warnings


class InputWarning(UserWarning):
    """The data may be misread, or is far from the isotropic Gaussian that the theory assumes."""


class FitWarning(RuntimeWarning):
    """A trained network is clearly worse than a constant, or than its caller would expect."""


class StallWarning(UserWarning):
    """The drift stops short of the overlap that was asked for."""


class CloseCallWarning(UserWarning):
    """A verdict or a value rests on something too close to call: rounding error, or luck."""


class Diverged(ValueError):
    """The steps were too large for the activation. A search takes that as a bad trial."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first line outside lib. Python shows a warning once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("lib.", "torch.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def treat_as_zero(where: str, size: float) -> None:
    signal = f"the signal at {where} has relative size {size:.1e}"
    warn(f"Too close to call: {signal}, and is treated as zero.", CloseCallWarning)
