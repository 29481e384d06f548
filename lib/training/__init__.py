"""What every trainer shares: checked samples in, ridge and Adam, and a Fit out."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
