"""Modules that load on first use, also under the names that released programs and pickles use."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_PACKAGES = "training refined two_layer two_layer.theory three_layer three_layer.theory"
ALIASES = {
    "lib.activations": "lib.two_layer.activations",
    "lib.rules": "lib.two_layer.rules",
    "lib.solvers": "lib.three_layer.solvers",
    # Released as bfd49d4.
    "lib.fit": "lib.training.fit",
    "lib.whitening": "lib.training.whitening",
    "lib.two_layer.chain": "lib.two_layer.theory.chain",
    "lib.two_layer.drift": "lib.two_layer.theory.drift",
    "lib.two_layer.oracles": "lib.two_layer.theory.oracles",
    "lib.three_layer.stein": "lib.three_layer.theory.stein",
    "lib.studies.part_one": "lib.studies.book.sample_counts",
    "lib.studies.part_two": "lib.studies.book.layerwise",
    "lib.studies.open_problems": "lib.studies.book.multi_index",
}


def on_first_use(package: str, otherwise: Callable[[str], Any] | None = None) -> Any:
    """A package's ``__getattr__``, so that ``package.module`` needs no import of its own."""

    def find(name: str) -> Any:
        if name.isidentifier() and not name.startswith("__") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        if otherwise is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return otherwise(name)

    return find


class _Aliases(Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in ALIASES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(ALIASES[module.__name__])


sys.meta_path.append(_Aliases())
for _name in _PACKAGES.split():
    vars(import_module(f"lib.{_name}"))["__getattr__"] = on_first_use(f"lib.{_name}")
