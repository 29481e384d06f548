"""The progress bar: shown to a person for long work, and never in a log or the built book."""

import os
import sys

from tqdm import tqdm


def building_book() -> bool:
    return os.environ.get("LIB_BOOK_BUILD") == "1"


def progress_bar(total: int, label: str, unit: str) -> tqdm:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    # With None, tqdm shows the bar on a terminal only.
    hidden = building_book() or (False if in_notebook else None)
    return tqdm(total=total, desc=label, unit=f" {unit}", delay=2, leave=False, disable=hidden)
