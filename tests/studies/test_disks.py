"""A sweep on a disk, or a pool, that does not do as asked."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import filelock
import pytest

from lib.studies import read_table, sweep


def identity(seed):
    return seed


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_table_that_another_program_holds_is_waited_for_and_kept(refusals, tmp_path, monkeypatch):
    sweep(identity, {}, 1, path=(path := tmp_path / "t.csv"))
    replace, tries = os.replace, iter(range(999))

    def held(*names):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(*names)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    if refusals == 2:
        sweep(identity, {}, 3, path=path)
    else:
        with pytest.raises(PermissionError, match="t.csv cannot be written. Close it"):
            sweep(identity, {}, 3, path=path)
    assert read_table(path).value.tolist() == ([0, 1, 2] if refusals == 2 else [0])


def test_a_disk_without_locks_is_named(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(37, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    with pytest.raises(OSError, match="t.csv cannot be locked.*local folder"):
        sweep(identity, {}, path=tmp_path / "t.csv")


def test_a_broken_pool_is_explained():
    class Broken(ThreadPoolExecutor):
        def submit(self, *arguments):
            (future := Future()).set_exception(BrokenProcessPool())
            return future

    with pytest.warns(UserWarning, match="Put the function in a module"):
        sweep(identity, {}, executor=Broken())
