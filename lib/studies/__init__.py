"""Sweeps, exponent fits, and in ``book`` the book's long studies."""

from lib._support.aliases import on_first_use
from lib.studies.book.catalogue import STUDIES, load, remake
from lib.studies.book.race import entrant
from lib.studies.scaling import Scaling, crossings, fit_exponent
from lib.studies.sweeps import sweep
from lib.studies.table import read_table

__all__ = [
    "STUDIES",
    "Scaling",
    "crossings",
    "entrant",
    "fit_exponent",
    "load",
    "read_table",
    "remake",
    "sweep",
]
__getattr__ = on_first_use(__name__)
