"""Sweeps, exponent fits, and in ``book`` the book's long studies."""

from lib._support import aliases
from lib.studies.book.catalogue import STUDIES as STUDIES
from lib.studies.book.catalogue import load as load
from lib.studies.book.catalogue import remake as remake
from lib.studies.book.race import entrant as entrant
from lib.studies.scaling import Scaling as Scaling
from lib.studies.scaling import crossings as crossings
from lib.studies.scaling import fit_exponent as fit_exponent
from lib.studies.sweeps import sweep as sweep
from lib.studies.table import read_table as read_table

__all__ = [name for name, value in vars().items() if callable(value) or name.isupper()]
__getattr__ = aliases.on_first_use(__name__)
