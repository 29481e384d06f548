"""The contract for a pair ``(x, y)``, which every trainer and every score keeps."""

from typing import Any

import torch
from torch import Tensor

from lib._support.alerts import InputWarning, warn
from lib._support.arrays import as_tensor

# How many times the range of all other labels a label may lie beyond them before it is queried.
_GAP_FOR_A_CODE, _GAP_FOR_ANY = 1, 100


def as_rows(data: Any) -> tuple[Tensor, Tensor]:
    """Check a pair ``(x, y)``, and return it as tensors ``(n, d)`` and ``(n,)``."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"data must be a target or a pair (x, y), got {type(data).__name__}.")
    x, y = as_tensor("x", data[0]), as_tensor("y", data[1]).double()
    if x.ndim != 2:
        raise ValueError(f"x must have shape (n, d), got {tuple(x.shape)}.")
    if y.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(f"x has {len(x)} rows but y has shape {tuple(y.shape)}: one label a row.")
    if all(hasattr(part, "iloc") for part in data):
        _check_indexes(data[0].index, data[1].index)
    _query_stray_labels(y.reshape(-1))
    return x, y.reshape(-1).to(x.device)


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
    """Warn of a lowest or highest label that looks like a code for "missing", such as -9999."""
    values, counts = torch.unique(y, return_counts=True)
    if len(values) < 4:
        return
    spread = values[-2] - values[1]
    for end, neighbour in ((0, 1), (-1, -2)):
        label, gap = float(values[end]), abs(values[end] - values[neighbour])
        nines = abs(label) >= 99 and set(f"{abs(label):.10g}") <= set("9.")
        repeated = counts[end] > 1 and counts[1:-1].max() == 1
        # Among a few labels, a heavy tail alone can leave such a gap.
        isolated = gap > _GAP_FOR_ANY * spread and len(y) >= 50
        if isolated or (gap > _GAP_FOR_A_CODE * spread and (nines or repeated)):
            warn(
                f"The label {label:g}, first in row {int((y == label).nonzero()[0])}, is far from "
                "all the others. If it stands for a missing value, drop its rows.",
                InputWarning,
            )
