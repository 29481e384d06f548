"""The book's plot style, its sliders, its checks and the report on a link."""

from lib.display.checking import check, expect, quoted
from lib.display.report import LinkReport, report
from lib.display.sliders import Sliders, sliders
from lib.display.sphere import Sphere
from lib.display.style import (
    COLORS,
    band,
    figure,
    flow_chart,
    legend_above,
    log_ticks,
    save,
    shades,
    show,
)

__all__ = [
    "COLORS",
    "LinkReport",
    "Sliders",
    "Sphere",
    "band",
    "check",
    "expect",
    "figure",
    "flow_chart",
    "legend_above",
    "log_ticks",
    "quoted",
    "report",
    "save",
    "shades",
    "show",
    "sliders",
]
