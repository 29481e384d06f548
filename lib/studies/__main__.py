"""``python -m lib.studies NAME ...`` remakes stored studies. With no name, it lists them."""

import argparse
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from typing import Any

from lib._support.alerts import FitWarning
from lib.studies.book.catalogue import STUDIES, default_folder, remake


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lib.studies", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--workers", type=int, default=1, help="processes, of one thread each")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--folder", default=default_folder(), help="where the tables are written")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in STUDIES]:
        parser.error(f"no study is called {unknown[0]!r}. Choose from: {', '.join(STUDIES)}")
    if not arguments.names:
        for name, study in STUDIES.items():
            print(f"{name:22}{(study.function.__doc__ or '').splitlines()[0]}")
        return
    context = multiprocessing.get_context("spawn")  # a forked process cannot use CUDA
    quiet: Any = "ignore", FitWarning  # many cells are meant to have too few samples
    pool = ProcessPoolExecutor(arguments.workers, context, warnings.simplefilter, quiet)
    with pool if arguments.workers > 1 else nullcontext() as executor, warnings.catch_warnings():
        warnings.simplefilter(*quiet)
        for name in arguments.names:
            start = time.perf_counter()
            frame = remake(
                name, folder=arguments.folder, executor=executor, device=arguments.device
            )
            took = f"{len(frame)} cells in {time.perf_counter() - start:.0f} s"
            print(f"{name}: {took}, written to {arguments.folder}", flush=True)


if __name__ == "__main__":
    main()
