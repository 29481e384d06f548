"""Other names for modules: the short ones, and those that released programs and pickles use."""

import importlib
import sys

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


def register_aliases() -> None:
    for alias, name in ALIASES.items():
        package, _, attribute = alias.rpartition(".")
        sys.modules[alias] = importlib.import_module(name)
        setattr(sys.modules[package], attribute, sys.modules[alias])
