"""Compute the cells of a sweep, here or on an executor, as rows that a table can hold."""

import multiprocessing
import uuid
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import BrokenExecutor, as_completed
from typing import Any

import pandas as pd
import torch

from lib.studies.rows import BOOKKEEPING, Row

_LONGEST_FAILURE = 1000  # characters
_BROKEN = (
    "A worker died. It ran out of memory, or could not import the function, as a spawned process "
    "cannot from a notebook. Put the function in a module, or use a Dask client."
)


def results(
    function: Callable[..., Any], cells: dict[str, Row], executor: Any
) -> Generator[tuple[str, list[Row]], None, None]:
    """Each cell's key and rows, as it finishes."""
    if executor is None:
        yield from ((key, _run(function, cell)) for key, cell in cells.items())
        return
    executor = executor.get_executor() if hasattr(executor, "get_executor") else executor  # Dask
    if not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an executor or a Dask client, got {executor!r}.")
    # Dask answers a call that it has seen from memory, failures too, so each attempt has a name.
    attempt = uuid.uuid4().hex
    futures = {executor.submit(_work, function, cell, attempt): key for key, cell in cells.items()}
    try:
        for future in as_completed(futures):
            error = future.exception()  # a worker died, or the function cannot be sent to one
            error = RuntimeError(_BROKEN) if isinstance(error, BrokenExecutor) else error
            yield futures[future], future.result() if error is None else _failed(error)
    finally:
        for future in futures:
            future.cancel()


def _work(function: Callable[..., Any], cell: Row, attempt: str) -> list[Row]:
    if multiprocessing.parent_process():  # a forked worker would wait for its parent's threads
        torch.set_num_threads(1)
    return _run(function, cell)


def _run(function: Callable[..., Any], cell: Row) -> list[Row]:
    try:
        returned = function(**cell)
        several = returned.to_dict("records") if isinstance(returned, pd.DataFrame) else [returned]
        if not several:
            raise ValueError("The function returned a table with no rows.")
        return [_row(result, cell) for result in several]
    except Exception as error:
        return _failed(error)


def _row(returned: Any, cell: Row) -> Row:
    result = returned if isinstance(returned, Mapping) else {"value": returned}
    result = {str(name): plain(name, value) for name, value in result.items()}
    check_names(result, set(cell), "result")
    return {**result, "failure": None}


def _failed(error: BaseException) -> list[Row]:
    return [{"failure": " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_FAILURE]}]


def check_names(names: Iterable[Any], taken: set[str], where: str) -> None:
    for name in names:
        if name in taken or name in BOOKKEEPING:
            raise ValueError(f"The {where} cannot use the name {name!r}: the table does.")
        if not (isinstance(name, str) and name.isprintable() and name[:1] not in "=@"):
            raise ValueError(f"The {where} has the name {name!r}, which cannot head a column.")


def plain(name: str, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is not None and type(value) not in (bool, int, float, str):
        raise TypeError(
            f"{name!r} must be a number or a string to go in a table, got {type(value).__name__}. "
            "Sweep over names, and look the objects up inside the function. "
            "For a curve, return a data frame."
        )
    return value
