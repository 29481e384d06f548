"""A copy of a notebook's function that later cells cannot disturb."""

import copy
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
import torch

from lib._support.functions import names_in

_DATA = np.ndarray | pd.DataFrame | pd.Series


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """``function``, reading the global names that it uses as they are now.

    So do the functions of its own notebook that it calls. Arrays, tensors and tables are copied.
    Other objects, such as networks, are shared: they are safe from a new assignment to their name,
    and not from a change in place.
    """
    notebook = getattr(function, "__globals__", None)
    if notebook is None:
        return function
    kept = {name: notebook[name] for name in ("__builtins__", "__name__") if name in notebook}

    def keep(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.clone()
        if isinstance(value, _DATA):
            return value.copy()
        plain = getattr(value, "__wrapped__", None) if hasattr(value, "cache_info") else value
        if not isinstance(plain, FunctionType) or plain.__globals__ is not notebook:
            return value
        for name in names_in(plain.__code__):
            if name in notebook and name not in kept:
                kept[name] = None  # taken, in case the function calls itself
                kept[name] = keep(notebook[name])
        twin = FunctionType(plain.__code__, kept, None, plain.__defaults__, plain.__closure__)
        twin.__kwdefaults__ = copy.copy(plain.__kwdefaults__)
        return twin if plain is value else functools.cache(twin)

    return keep(function)
