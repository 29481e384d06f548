"""One look for every figure. It is applied figure by figure, never to matplotlib's settings."""

import base64
import html
import io
import os
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, NullLocator
from PIL import Image

from lib._support import checks

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLORS = {
    "reuse": "#0072B2",
    "online": "#D55E00",
    "three layers": "#009E73",
    "kernel": "#CC79A7",
    "two layers": "#E69F00",
    "other": "#56B4E9",
    "theory": "#000000",
    "neutral": "#8A8A8A",
}

_WIDTH = 5.4  # inches: at this size the type is still legible on a phone
_DPI = 170
_INK: Any = {name: value for name, value in matplotlib.rcParamsDefault.items() if "color" in name}


@matplotlib.rc_context(_INK)
def figure(
    rows: int = 1, *, height: float | None = None, sharex: bool = False, **labels: Any
) -> Any:
    """The axes of a new figure; several are stacked, since side by side they fail on a phone.

    ``labels``, such as ``xlabel=`` or ``yscale=``, are set on each of them.
    """
    canvas = Figure(figsize=(_WIDTH, height or 1.0 + 2.3 * rows), dpi=_DPI, layout="tight")
    axes = canvas.subplots(rows, sharex=sharex, squeeze=False)[:, 0]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="0.92", linewidth=0.8)
        ax.locator_params(nbins=7, steps=[1, 2, 5, 10])
        ax.set(axisbelow=True, **labels)
        ax.set_prop_cycle(color=list(COLORS.values()))
    return axes[0] if rows == 1 else axes


def shades(count: int) -> list[Any]:
    """Colours from dark to light, for the values of one ordered setting."""
    return list(matplotlib.colormaps["plasma"](np.linspace(0, 0.8, count)))


def log_ticks(ax: Axes, values: Iterable[float]) -> None:
    """Make the x axis logarithmic, and label exactly these values."""
    ticks = sorted(set(values))
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])


def legend_above(ax: Axes, columns: int = 1, title: str | None = None) -> None:
    """Put the legend over the axes, where it hides no curve whatever the sliders say."""
    style: dict[str, Any] = {"frameon": False, "fontsize": 9.5, "columnspacing": 1.2}
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, title=title, **style)


def band(
    ax: Axes, table: pd.DataFrame, x: str, y: str, *, interval: float = 1.0, **style: Any
) -> pd.Series:
    """Plot the median of ``y`` at each ``x``, and return it.

    The shade covers the central share ``interval`` of the rows: 1 for their range, 0.5 for their
    quartiles.
    """
    groups, tail = (
        table.groupby(x)[y],
        (1 - checks.number("interval", interval, 0, 1, closed=True)) / 2,
    )
    edges = (
        [groups.quantile(tail), groups.quantile(1 - tail)] if tail else [groups.min(), groups.max()]
    )
    middle = groups.median()
    (line,) = ax.plot(middle.index, middle.to_numpy(), **{"marker": "o", "markersize": 4, **style})
    ax.fill_between(middle.index, edges[0], edges[1], color=line.get_color(), alpha=0.18, lw=0)
    return middle


def flow_chart(boxes: Sequence[Any], arrows: Iterable[tuple[int, int]], color: str) -> Any:
    """The axes of a chart of ``boxes``, each ``(x, y, text)``. Arrows count the boxes from 1."""
    ax = figure(height=3.8, xlim=(0, 1), ylim=(-0.45, max(y for _, y, _ in boxes) + 0.45))
    frame = {"boxstyle": "round,pad=0.45", "fc": (color, 0.1), "ec": color}
    drawn = [ax.text(*box, ha="center", va="center", bbox=frame, fontsize=9.5) for box in boxes]
    for start, end in ((drawn[i - 1], drawn[j - 1]) for i, j in arrows):
        style = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
        style |= {"arrowstyle": "-|>", "color": "black"}
        ax.annotate("", end.get_position(), start.get_position(), arrowprops=style)
    ax.axis("off")
    return ax


def _tidy_log_ticks(axis: Axis) -> None:
    """Drop minor ticks, which are slow to draw, and write a short range in plain numbers."""
    if axis.get_scale() != "log":
        return
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_view_interval()
    if isinstance(axis.get_major_locator(), LogLocator) and high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,g}")


def _finished(drawn: Any) -> Figure:
    canvas = np.ravel(drawn)[0]
    if not isinstance(canvas, Axes | Figure):
        raise TypeError(f"Expected the axes from lib.display.figure(), got {drawn!r}.")
    whole: Any = canvas if isinstance(canvas, Figure) else canvas.figure
    for ax in whole.axes:
        _tidy_log_ticks(ax.xaxis)
        _tidy_log_ticks(ax.yaxis)
    # The ground is always white, so what was added under a dark style must not keep its colours.
    for text in whole.findobj(Text):
        if np.array_equal(text.get_color(), matplotlib.rcParams["text.color"]):
            text.set_color("black")
    for legend in whole.findobj(Legend):
        legend.get_frame().set_facecolor("white")
    return whole


def save(drawn: Any, path: str | os.PathLike[str]) -> None:
    """Write a figure to a file, of the kind that its suffix says. A PDF embeds TrueType fonts."""
    whole = _finished(drawn)
    with matplotlib.rc_context({**_INK, "pdf.fonttype": 42, "ps.fonttype": 42}):
        whole.savefig(path)


def render(drawn: Any) -> Image.Image:
    """The picture of a figure, or of the figure that some axes belong to."""
    agg = FigureCanvasAgg(_finished(drawn))
    with matplotlib.rc_context(_INK):
        agg.draw()
    return Image.fromarray(np.asarray(agg.buffer_rgba())).convert("RGB")


def encode(picture: Image.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    if kind == "webp":
        # 32 levels a channel halve a page of frames. A palette would merge pale bands into white.
        picture = picture.point(lambda level: level | 7)
    picture.save(buffer, kind, lossless=True, method=2, quality=30, compress_level=3)
    return buffer.getvalue()


def data_url(picture: Image.Image) -> str:
    return "data:image/webp;base64," + base64.b64encode(encode(picture, "webp")).decode()


def image_tag(url: str, alt: str, size: tuple[int, int]) -> str:
    """With the size given, the page does not jump when the picture arrives."""
    return (
        f'<img class="book-figure dark-light" src="{url}" alt="{html.escape(alt)}" '
        f'width="{size[0]}" height="{size[1]}" '
        f'style="display:inline-block;width:100%;height:auto;aspect-ratio:{size[0]}/{size[1]};'
        'max-width:600px;background:white">'
    )


def bundle(drawn: Any, alt: str) -> dict[str, str]:
    picture = render(drawn)
    png = base64.b64encode(encode(picture, "png")).decode()
    tag = image_tag(data_url(picture), alt, picture.size)
    return {"text/html": tag, "image/png": png, "text/plain": alt}


def show(drawn: Any, alt: str) -> None:
    """Display a figure, or the figure of some axes, with a description for screen readers."""
    display(bundle(drawn, alt), raw=True)
