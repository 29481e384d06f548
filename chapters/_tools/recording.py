"""A pytest plugin that saves what nbval's cells print and draw, so that they need run only once."""

import json
import os
import sys
from pathlib import Path
from typing import Any

# nbformat's validator would build this optional parser, which it never uses, for 2 seconds a run.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]


def pytest_collection_modifyitems(items: list[Any]) -> None:
    for item in items:
        item.output_timeout = 600  # nbval's 5 seconds are too few for a figure on a busy machine


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    if exitstatus == 0:
        outputs = [item.test_outputs for item in session.items]
        Path(os.environ["BOOK_RECORDING"]).write_text(json.dumps(outputs), encoding="utf-8")
