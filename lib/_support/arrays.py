"""Turn arrays, lists and data frames, as people hold them, into checked tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lib._support.alerts import InputWarning, warn


def as_tensor(name: str, values: Any) -> Tensor:
    """A finite float32 or float64 tensor from a tensor, array, list or data frame."""
    if _is_list_of(values, Tensor):
        values = [row.tolist() for row in values]
    tensor = values.detach() if isinstance(values, Tensor) else _from_array(name, values)
    if tensor.is_complex():
        raise TypeError(f"{name} must hold real numbers, got {tensor.dtype}.")
    if tensor.dtype != torch.float32:
        tensor = tensor.double()
    if tensor.numel() == 0:
        raise ValueError(f"{name} is empty: its shape is {tuple(tensor.shape)}.")
    if not (tensor.min().isfinite() and tensor.max().isfinite()):
        first = (~tensor.isfinite()).nonzero()[0].tolist()
        raise ValueError(f"{name} holds NaN or infinity, first at index {first}.")
    return tensor


def as_inputs(x: Any, d: int) -> Tensor:
    """Inputs of shape ``(n, d)``. A floating tensor passes as it is, and keeps its gradients."""
    x = x if isinstance(x, Tensor) and x.is_floating_point() else as_tensor("x", x)
    if x.ndim != 2 or x.shape[1] != d:
        raise ValueError(f"x must have shape (n, {d}), got {tuple(x.shape)}.")
    return x


def column_names(x: Any) -> list[str] | None:
    """The names of a table's columns, if it has any."""
    x = as_table(x)
    if isinstance(x, Tensor):
        return vars(x).get("column_names")
    return [str(name) for name in x.columns] if isinstance(x, pd.DataFrame) else None


def named(x: Tensor, names: list[str] | None) -> Tensor:
    """A view of x that keeps a table's column names, for any network that it is handed on to."""
    view = x.view_as(x)
    vars(view)["column_names"] = names
    return view


def in_column_order(x: Any, names: Sequence[str] | None) -> Any:
    """A table with its columns put in the order of ``names``. Anything else is left as it is."""
    found = column_names(x)
    if names is None or found is None or found == list(names):
        return x
    if sorted(found) == sorted(names) and len(set(names)) == len(names):
        order = [found.index(name) for name in names]
        return x[:, order] if isinstance(x, Tensor) else as_table(x).iloc[:, order]
    difference = f"x has the columns {found}, but training had {list(names)}."
    if set(found) & set(names):
        raise ValueError(f"{difference} Give it the same ones, each once.")
    if [str(i) for i in range(len(found))] not in (found, list(names)):  # 0, 1, ... name nothing
        warn(f"{difference} They are matched by position.", InputWarning)
    return x


def rescaled(values: Tensor, dim: int = -1) -> Tensor:
    """``values`` over their largest size along ``dim``, so that their squares stay in range."""
    return values / values.abs().amax(dim, keepdim=True).clamp(min=torch.finfo(values.dtype).tiny)


def is_constant(values: Tensor) -> Tensor:
    """For each column, whether its entries differ by no more than rounding."""
    low, high = values.aminmax(dim=0)
    return high - low <= 4 * torch.finfo(values.dtype).eps * high.abs()


def _is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list | tuple) and bool(values) and isinstance(values[0], kind)


def as_table(values: Any) -> Any:
    """Rows that carry their own column names are lined up by them."""
    return pd.DataFrame(values) if _is_list_of(values, pd.Series) else values


def _has_masked(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return any(_has_masked(part) for part in values if not isinstance(part, float | int))
    return np.ma.is_masked(values)


def _from_array(name: str, values: Any) -> Tensor:
    values = as_table(values)
    if _has_masked(values):
        raise ValueError(f"{name} has masked (missing) entries. Drop or fill them.")
    if hasattr(values, "isna") and np.any(values.isna().to_numpy()):
        raise ValueError(f"{name} holds NaN or missing values. Drop or fill them.")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its entries have type {array.dtype}")
        dtype = np.float32 if array.dtype == np.float32 else np.float64
        return torch.from_numpy(np.require(array, dtype, ["C", "W"]))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of real numbers: {error}") from error
