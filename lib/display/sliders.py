"""Sliders that work on a live kernel, and in the built book with no kernel at all."""

import base64
import itertools
import json
import math
import numbers
import uuid
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import display

from lib._support.progress import building_book
from lib.display.controls import FRAME_MILLISECONDS, Control, waiting_sign
from lib.display.snapshot import snapshot
from lib.display.style import data_url, encode, image_tag, render

Draw = Callable[..., Any]
Stops = Mapping[str, Iterable[Any]]
Start = Mapping[str, Any]

_MOST_FRAMES = 150
_WIDGET = "application/vnd.jupyter.widget-view+json"
# While the widget lives, it hides its still picture, and all of a waiting sign but the words.
_LIVE_STYLE = """<style>.%s, .book-waiting > :first-child { display: none !important }
.book-waiting > * { border: none !important; padding: 0 !important; background: none !important }
.book-waiting .widget-label:not(:empty)::after { animation: book-late 0s 10s both;
content: " If the kernel was restarted, run the notebook down to here." }
@keyframes book-late { from { font-size: 0 } }</style>"""
# In a reopened notebook, JupyterLab puts an error in the dead widget's place. This rewords it.
_STILL_STYLE = """<style>.jp-OutputArea:has(.%s) > * > .jupyter-widgets:not(:has(*)) {
font-size: 0; &::after { content: "%s"; font-size: 13px } }</style>"""


_shown: dict[tuple[Any, str], "Sliders"] = {}  # by cell and description


class Sliders:
    """A figure with its controls. Make one with :func:`sliders`, as the last line of a cell."""

    def __init__(
        self, draw: Draw, controls: Stops, alt: str, start: Start, play: Any = None
    ) -> None:
        self._draw, self._alt, self._name = snapshot(draw), alt, f"figure-{uuid.uuid4().hex[:8]}"
        offered = {label: list(values) for label, values in controls.items()}
        if not offered or any(len(values) < 2 for values in offered.values()):
            raise ValueError("Give at least one slider, and each at least two values.")
        if play is not None and play not in offered:
            raise ValueError(f"play must be one of the labels {list(offered)}, got {play!r}.")
        positions = {k: _position(k, v, offered.get(k, [])) for k, v in start.items()}
        self._controls = [Control(k, v, positions.get(k, 0), k == play) for k, v in offered.items()]
        self._start = tuple(control.start for control in self._controls)
        # Drawn now, so that a mistake fails the cell and is not swallowed by the display hook.
        self._first = self._picture(self._start)
        self._frames = {self._start: encode(self._first, "png")}
        self._html = self._static() if building_book() else None

        self.image = ipywidgets.Image(value=self._frames[self._start], format="png")
        self.image.layout = ipywidgets.Layout(width="100%", max_width="600px")
        self.controls = [control.widget() for control in self._controls]
        self.message = ipywidgets.Label()
        self._signs = [waiting_sign(widget) for widget in self.controls]
        self._mark_drawn(self._start)
        for widget in self.controls:
            widget.observe(self._update, "value")
        rows = [control.row(widget) for control, widget in zip(self._controls, self.controls)]
        status = ipywidgets.HBox([ipywidgets.HTML(_LIVE_STYLE % self._name), *self._signs])
        status.children += (self.message,)
        self.widget = ipywidgets.VBox([*rows, status, self.image])

    def _picture(self, positions: tuple[int, ...]) -> Any:
        return render(self._draw(*(c.values[i] for c, i in zip(self._controls, positions))))

    def _update(self, _change: object) -> None:
        positions = tuple(control.value for control in self.controls)
        try:
            if positions not in self._frames:
                self._frames[positions] = encode(self._picture(positions), "png")
        except Exception as error:  # a callback's traceback would go to a log that nobody sees
            self.message.value = f"Not redrawn. {type(error).__name__}: {error}"
        else:
            self.image.value, self.message.value = self._frames[positions], ""
        self._mark_drawn(positions)

    def _mark_drawn(self, positions: tuple[int, ...]) -> None:
        for sign, drawn in zip(self._signs, positions):
            for position, label in enumerate(sign.children):
                label.value = "" if position == drawn else "Redrawing…"

    def _static(self) -> str:
        grid = list(itertools.product(*(range(len(c.values)) for c in self._controls)))
        if len(grid) > _MOST_FRAMES:
            raise ValueError(f"{len(grid)} frames are too many for a page. Keep to {_MOST_FRAMES}.")
        frames = [data_url(self._picture(positions)) for positions in grid]
        rows = "".join(c.html(f"{self._name}-{i}") for i, c in enumerate(self._controls))
        texts = [control.texts for control in self._controls]
        data = json.dumps({"frames": frames, "texts": texts, "interval": FRAME_MILLISECONDS})
        data = data.replace("<", "\\u003c")
        script = files("lib.display").joinpath("sliders.js").read_text(encoding="utf-8")
        image = image_tag(frames[grid.index(self._start)], self._alt, self._first.size)
        return f'<div class="book-sliders">{rows}{image}<script>({script})({data})</script></div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        png = base64.b64encode(self._frames[self._start]).decode()
        bundle: dict[str, Any] = {"image/png": png, "text/plain": self._alt}
        if self._html is not None:
            return {**bundle, "text/html": self._html}
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {**bundle, _WIDGET: view}

    def _ipython_display_(self) -> None:
        """A widget dies with its kernel, so a still picture follows it, for a reopened notebook."""
        bundle = self._repr_mimebundle_()
        if _WIDGET in bundle:
            self._replace_earlier()
            note = "For the figure's controls, run the notebook from the top down to this cell."
            style = _STILL_STYLE % (self._name, note)
            display({_WIDGET: bundle.pop(_WIDGET), "text/plain": note}, raw=True)
            image = image_tag(data_url(self._first), self._alt, self._first.size)
            bundle["text/html"] = f'<div class="{self._name}">{image}{style}</div>'
        display(bundle, raw=True)

    def _replace_earlier(self) -> None:
        """Jupyter keeps old outputs and their widgets, so this cell's last figure must let go."""
        request = getattr(get_ipython(), "parent_header", {})
        cell, self._run = request.get("metadata", {}).get("cellId"), request.get("msg_id")
        earlier, _shown[cell, self._alt] = _shown.get((cell, self._alt), self), self
        if earlier._run != self._run:
            earlier._draw, earlier._frames = _replaced, {}

    def __repr__(self) -> str:
        return f"Sliders({', '.join(control.label for control in self._controls)})"


def _replaced(*_: Any) -> None:
    raise RuntimeError("A newer copy of this figure has its data. Run this cell again.")


def _position(label: str, wanted: Any, values: list[Any]) -> int:
    """Where a slider starts. 0.3 finds the 0.30000000000000004 of a linspace, or its float32."""
    if wanted in values:
        return values.index(wanted)
    for i, value in enumerate(values):
        numeric = all(isinstance(v, numbers.Real) or hasattr(v, "item") for v in (value, wanted))
        if numeric and math.isclose(value, wanted, rel_tol=1e-6, abs_tol=1e-15):
            return i
    raise ValueError(f"start has {label!r}: {wanted!r}, which no slider offers.")


def sliders(
    draw: Draw, controls: Stops, *, alt: str, start: Start | None = None, play: str | None = None
) -> Sliders:
    """Put sliders on the figure that ``draw`` returns.

    ``controls`` maps each label to its values, in the order of ``draw``'s arguments. Numbers get a
    slider, and names a row of buttons. ``start`` gives first values by label, ``play`` names a
    slider that gets a play button, and ``alt`` describes the figure.

    On a live kernel each move calls ``draw``, which sees the notebook's variables as they are now,
    whatever is assigned later. While the book is built, every combination is drawn in advance.

    >>> from lib.display import figure
    >>> sliders(lambda k: figure(title=f"k = {k}"), {"degree k": [1, 2, 3]}, alt="Empty axes.")
    Sliders(degree k)
    """
    return Sliders(draw, controls, alt, start or {}, play)
