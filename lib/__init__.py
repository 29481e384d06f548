"""How neural networks learn features: batch reuse in two layers, hierarchy in three.

The twelve names below are the core: they pose a problem, train either network on it, and score the
result. That loads under 5,000 lines, of which a student needs about 3,000, in this order:

1. ``reference.py``: both papers' Algorithm 1, in plain autograd.
2. ``hermite.py``, ``features.py``, ``targets.py`` and ``metrics.py``: the problems.
3. ``two_layer/``: ``recipe.py``, ``rules.py``, ``training.py``, ``phases.py`` and ``sgd.py``.
4. ``three_layer/``: ``network.py``, ``solvers.py`` and ``layerwise.py``.

The other names are listed in ``__init__.pyi``, and each is loaded when it is first used.
"""

import lazy_loader

from lib._support.aliases import on_first_use

__version__ = "0.2.0"

_find, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = on_first_use(__name__, _find)

__all__ = [
    *("hermite", "features", "SingleIndex", "Hierarchical"),  # the problems
    *("fit_two_layer", "Recipe", "fit_three_layer", "ThreeLayerRecipe"),  # the two algorithms
    *("relative_error", "overlap", "feature_correlation"),  # the scores
    "reference",
]
# "from lib import *" must not hide a notebook's own display function.
__all__ += [name for name in _names if name not in (*__all__, "display")]
