"""Two layers and batch reuse: Lee, Oko, Suzuki and Wu (arXiv 2406.01581)."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
