"""Three layers and hierarchical polynomials: Wang, Nichani and Lee (arXiv 2311.13774)."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
