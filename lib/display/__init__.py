"""The book's plot style, its sliders, its checks and the report on a link."""

from lib.display.checking import check as check
from lib.display.checking import expect as expect
from lib.display.checking import quoted as quoted
from lib.display.report import LinkReport as LinkReport
from lib.display.report import report as report
from lib.display.sliders import Sliders as Sliders
from lib.display.sliders import sliders as sliders
from lib.display.sphere import Sphere as Sphere
from lib.display.style import COLORS as COLORS
from lib.display.style import band as band
from lib.display.style import figure as figure
from lib.display.style import flow_chart as flow_chart
from lib.display.style import legend_above as legend_above
from lib.display.style import log_ticks as log_ticks
from lib.display.style import save as save
from lib.display.style import shades as shades
from lib.display.style import show as show

__all__ = [name for name, value in vars().items() if callable(value) or name.isupper()]
