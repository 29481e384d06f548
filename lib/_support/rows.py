"""The contract for a pair ``(x, y)``, which every trainer and every score keeps."""

import math
import re
from typing import Any

import torch
from torch import Tensor

from lib._support.alerts import InputWarning, warn
from lib._support.arrays import as_table, as_tensor, is_constant

_USUAL_CODE = re.compile(r"-?9+[789](\.9+)?")  # such as -9999, 998 and 99.9
# Any label is queried if it lies beyond the others by this many times their range.
_GAP_FOR_ANY = 100


def as_rows(data: Any) -> tuple[Tensor, Tensor]:
    """Check a pair ``(x, y)``, and return it as tensors ``(n, d)`` and ``(n,)``."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"data must be a target or a pair (x, y), got {type(data).__name__}.")
    x, y = as_tensor("x", data[0]), as_tensor("y", data[1])
    if x.ndim != 2:
        raise ValueError(f"x must have shape (n, d), got {tuple(x.shape)}.")
    if y.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(f"x has {len(x)} rows but y has shape {tuple(y.shape)}: one label a row.")
    table, y = as_table(data[0]), y.reshape(-1)
    if hasattr(table, "iloc") and hasattr(data[1], "iloc"):
        _check_indexes(table.index, data[1].index)
    if is_constant(y):
        raise ValueError(f"The labels are constant (all {y[0]:g}): nothing to learn or to score.")
    _query_stray_labels(y.double())
    return x, y.to(x.device, torch.float64)


def _check_indexes(of_x: Any, of_y: Any) -> None:
    if of_x.equals(of_y):
        return
    if set(of_x) == set(of_y):
        raise ValueError("x and y list the same index in different orders. Use y.loc[x.index].")
    warn(
        "x and y have different indexes, and their rows are paired by position. "
        "If that is meant, pass y.to_numpy(). If not, pair them with y.loc[x.index].",
        InputWarning,
    )


def _query_stray_labels(y: Tensor) -> None:
    """Warn of a label far from the others that looks like a code for "missing"."""
    values, counts = torch.unique(y, return_counts=True)
    ends = {*values[:4].tolist(), *values[-4:].tolist()}
    codes = sorted(value for value in ends if _USUAL_CODE.fullmatch(f"{value:.10g}"))
    others = values[~torch.isin(values, values.new_tensor(codes))]
    strays = [code for code in codes if _beyond(code, others) > 1]
    for end in (0, -1) if len(values) >= 4 else ():
        # A few copies of one value among labels that otherwise never repeat.
        repeated = 1 < counts[end] < len(y) / 5 and counts[1:-1].max() == 1
        # Among a few labels, a heavy tail alone can leave a wide gap.
        allowed = 1 if repeated else _GAP_FOR_ANY if len(y) >= 50 else math.inf
        if _beyond(float(values[end]), values[1:-1]) > allowed:
            strays.append(float(values[end]))
    if strays:
        warn(
            f"The label {strays[0]:g}, first in row {int((y == strays[0]).nonzero()[0])}, is far "
            "from all the others. If it stands for a missing value, drop its rows.",
            InputWarning,
        )


def _beyond(label: float, others: Tensor) -> float:
    """How far a label lies outside some sorted others, in units of their range."""
    if len(others) < 2:
        return 0.0
    return float(max(others[0] - label, label - others[-1]) / (others[-1] - others[0]))
