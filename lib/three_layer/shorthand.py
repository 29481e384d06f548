"""Keywords that set both stages' solvers at once, as in ``weight_decay=(0.01, 0.001)``."""

from collections.abc import Iterator
from typing import Any

from lib._support import checks
from lib._support.alerts import warn
from lib.three_layer.solvers import USUAL, Descent, OneStep, Ridge, Solver

KEYWORDS = ("solver", "weight_decay", "steps", "learning_rate")
_KINDS = {"ridge": (Ridge, Ridge), "descent": (Descent, Descent), "one_step": (OneStep, Ridge)}


def spelled_out(
    old: tuple[Solver, ...], solver: str | None = None, **pairs: Any
) -> Iterator[Solver]:
    """Each stage's solver. What the keywords leave open is taken from the ``old`` one."""
    for name, pair in pairs.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"{name} must be a pair, one value for each stage, got {pair!r}.")
    checks.choice("solver", solver or "ridge", _KINDS)
    for i in (0, 1):
        kind: Any = _KINDS[solver][i] if solver else type(old[i])
        settings = vars(USUAL[i]) | vars(old[i]) | {name: pair[i] for name, pair in pairs.items()}
        if "weight_decay" in settings:
            decay = checks.number("weight_decay", settings.pop("weight_decay"), closed=True)
            settings["penalty"] = decay / 2
        descent = Descent(**settings)  # checks them all, also those that will not be used
        asked = {"steps", "learning_rate"} & set(pairs) and descent != Descent(descent.penalty)
        if asked and kind is not Descent:
            warn('steps= and learning_rate= are ignored, unless solver="descent".')
        yield kind(**{name: getattr(descent, name) for name in kind.__dataclass_fields__})
