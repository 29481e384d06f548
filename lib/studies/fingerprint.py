"""Tell whether a function is still the one that made a stored result."""

import dis
import functools
import importlib
import logging
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import joblib
import numpy as np
import pandas as pd
import torch

from lib._support.functions import instructions, names_in
from lib.studies.rows import digest


def fingerprint(function: Any, version: str | int | None = None) -> str:
    """The function's name, and its declared ``version`` or else a hash of all that it reaches.

    That is its code, defaults, bound arguments, closure and globals, and in turn those of every
    function and class among them. Installed packages other than lib count by name alone.
    """
    inner = function.func if isinstance(function, functools.partial) else function
    name = getattr(inner, "__name__", type(inner).__name__)
    if version is None:
        version = digest(repr(_Reader(getattr(inner, "__module__", ""), {}).describe(function)))
    return f"{name} {version}"


class _Reader:
    """Turns an object into nested lists of strings, visiting each of its parts once."""

    def __init__(self, home: str, seen: dict[int, tuple[int, Any]]) -> None:
        self.home = home
        self.seen = dict(seen)  # by id: each part's number, and the part, which keeps its id taken

    def follows(self, module: str) -> bool:
        package = module.partition(".")[0]
        if module == self.home or package == "lib":
            return not module.startswith("lib._support")  # no numerics there, and some state
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package not in sys.stdlib_module_names and "-packages" not in file

    def describe(self, value: Any) -> Any:
        if isinstance(value, bool | int | float | complex | str | bytes | None | range):
            return repr(value)
        if type(value) is tuple:
            return [self.describe(item) for item in value]
        if id(value) in self.seen:
            return f"the same as part {self.seen[id(value)][0]}"
        self.seen[id(value)] = len(self.seen), value
        if isinstance(value, set | frozenset):
            # A set has no order, so each item is read as if it came first.
            return sorted(repr(_Reader(self.home, self.seen).describe(item)) for item in value)
        return self.describe(self.parts(value))

    def parts(self, value: Any) -> tuple[Any, ...] | str:
        if isinstance(value, torch.Tensor):
            entries = value.detach().to_dense().cpu().contiguous().reshape(-1)
            return str(value.dtype), tuple(value.shape), entries.view(torch.uint8).numpy()
        if isinstance(value, dict | list | tuple):
            items = tuple(value.items() if isinstance(value, dict) else value)
            return items if type(value) in (dict, list) else (type(value), items)
        if isinstance(value, types.ModuleType):  # lib is opened name by name, in reads()
            whole = self.follows(value.__name__) and value.__name__.partition(".")[0] != "lib"
            return _members(value) if whole else value.__name__
        if isinstance(value, logging.Logger):
            return value.name
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return (value.fget,)
        if isinstance(value, types.CodeType):
            if sys.version_info >= (3, 14):  # where a docstring shifts the other constants' places
                return tuple((step.opname, step.argval) for step in dis.get_instructions(value))
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, types.FunctionType):
            code = value.__code__
            if value.__doc__ is not None and code.co_consts[:1] == (value.__doc__,):
                code = code.replace(co_consts=(None, *code.co_consts[1:]))
            reads = tuple(self.reads(value))
            return code, value.__defaults__, value.__kwdefaults__, reads, *_members(value)
        if isinstance(value, type):
            own = self.follows(value.__module__)
            return (value.__bases__, *_members(value)) if own else value.__name__
        if not isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
            if isinstance(value, np.vectorize):  # it fills a cache as it runs
                return value.pyfunc, value.otypes
            if isinstance(value, staticmethod | classmethod):
                return (value.__func__,)
            if isinstance(value, types.BuiltinFunctionType | np.ufunc):
                return value.__name__
            if hasattr(value, "__dict__"):
                return type(value), _members(value)
        with suppress(Exception):  # a lock or an open file has no content to hash
            return type(value), joblib.hash(value)
        return (type(value),)

    def reads(self, function: types.FunctionType) -> Iterator[Any]:
        """The values of the variables that the function uses, and of their modules' attributes."""
        code = function.__code__
        names, variables = list(dict.fromkeys(names_in(code))), {}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # not yet assigned
                variables[name] = cell.cell_contents
        if self.follows(function.__globals__.get("__name__", "")):
            variables |= {n: function.__globals__[n] for n in names if n in function.__globals__}
            for step in instructions(code):
                if step.opname == "IMPORT_NAME":
                    with suppress(ImportError, ValueError):
                        variables[step.argval] = importlib.import_module(step.argval)
        values = [v for n, v in variables.items() if not (type(v) is list and _is_log(n, code))]
        opened = set()
        for value in values:  # it grows as modules are opened
            yield value
            if isinstance(value, types.ModuleType) and value not in opened:
                opened.add(value)
                if self.follows(value.__name__):
                    values += [getattr(value, name) for name in names if hasattr(value, name)]


def _members(value: Any) -> tuple[Any, ...]:
    """Its attributes, without those that Python keeps about it, and those that it only caches."""
    cached = {k for k, v in vars(type(value)).items() if isinstance(v, functools.cached_property)}
    members = [(name, member) for name, member in list(vars(value).items()) if name not in cached]
    return tuple((name, member) for name, member in members if callable(member) or name[:2] != "__")


def _is_log(name: str, code: types.CodeType) -> bool:
    """Whether the code only ever appends to this list, so that its content cannot matter."""
    steps = instructions(code)
    loads = ("LOAD_GLOBAL", "LOAD_DEREF")
    after = [b.argval for a, b in zip(steps, steps[1:]) if a.opname in loads and a.argval == name]
    return bool(after) and all(attribute == "append" for attribute in after)
