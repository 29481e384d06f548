"""Keep torch's global modes, and its threads, from changing a result or its cost."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Below this many multiplications in an operation, waking a second thread costs what it saves.
_SMALL_OPERATION = 2**24

_lock = threading.Lock()
_thread_counts: list[int] = []


def own_modes(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run ``function`` outside any inference mode or autocast that its caller has set."""

    @functools.wraps(function)
    def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode(False))
            for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
                stack.enter_context(torch.autocast(device, enabled=False))
            return function(*args, **kwargs)

    return wrapped


@contextmanager
def evaluating(model: object) -> Iterator[None]:
    """Switch off a module's dropout and batch statistics, and afterwards put them back."""
    parts = model.modules() if isinstance(model, torch.nn.Module) else ()
    training = [part for part in parts if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


@contextmanager
def threads_for(multiplications: int) -> Iterator[None]:
    """Use one thread for a loop whose largest operation is small.

    Threads wait for each other at every operation. When another program has one of the cores,
    each wait lasts a turn of the scheduler, and a loop of small operations takes ten times as long.
    """
    if multiplications >= _SMALL_OPERATION:
        yield
        return
    with _lock:  # a Python thread that starts meanwhile inherits the 1, and must not restore it
        usual = _thread_counts[0] if _thread_counts else torch.get_num_threads()
        _thread_counts.append(usual)
        torch.get_num_threads()  # makes torch set up this thread now, and not later over our 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_thread_counts.pop())


def ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The same items, each made while the last is in use, on a core that ``threads_for`` freed.

    The two threads meet once an item and not at every operation, so a busy machine costs little.
    """
    if max(_thread_counts, default=1) == 1:
        yield from items
        return
    following = torch.no_grad()(lambda: list(itertools.islice(items, 1)))
    with ThreadPoolExecutor(1) as helper:
        coming = helper.submit(following)
        while ready := coming.result():
            coming = helper.submit(following)
            yield ready[0]


def transforming() -> bool:
    """Whether this is inside ``torch.vmap`` or another transform of ``torch.func``."""
    return torch._C._are_functorch_transforms_active()
