"""Sliders that work on a live kernel, and in the built book with no kernel at all."""

import base64
import html
import itertools
import json
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from typing import Any

import ipywidgets

from lib._support.progress import building_book
from lib.display.style import data_url, encode, image_tag, render

_MOST_FRAMES = 150


class Sliders:
    """A figure with its sliders. Make one with :func:`sliders`, as the last line of a cell."""

    def __init__(
        self,
        draw: Callable[..., Any],
        controls: Mapping[str, Iterable[Any]],
        alt: str,
        start: Mapping[str, Any],
    ) -> None:
        self._draw, self._alt = draw, alt
        self._values = {label: list(values) for label, values in controls.items()}
        if not self._values or any(len(values) < 2 for values in self._values.values()):
            raise ValueError("Give at least one slider, and each at least two values.")
        positions = {k: _position(k, v, self._values.get(k, [])) for k, v in start.items()}
        self._start = tuple(positions.get(label, 0) for label in self._values)
        # Drawn now, so that a mistake fails the cell and is not swallowed by the display hook.
        self._frames = {self._start: encode(self._picture(self._start), "png")}
        self._html = self._static() if building_book() else None

        self.image = ipywidgets.Image(value=self._frames[self._start], format="png")
        self.image.layout = ipywidgets.Layout(width="100%", max_width="600px")
        self.controls = [
            ipywidgets.SelectionSlider(
                options=[(_text(value), i) for i, value in enumerate(values)],
                value=position,
                description=label,
                continuous_update=False,
                style={"description_width": "initial"},
                layout=ipywidgets.Layout(width="95%", max_width="600px"),
            )
            for (label, values), position in zip(self._values.items(), self._start)
        ]
        self.message = ipywidgets.Label()
        for control in self.controls:
            control.observe(self._update, "value")
        self.widget = ipywidgets.VBox([*self.controls, self.message, self.image])

    def _picture(self, positions: tuple[int, ...]) -> Any:
        return render(self._draw(*(v[i] for v, i in zip(self._values.values(), positions))))

    def _update(self, _change: object) -> None:
        positions = tuple(control.value for control in self.controls)
        try:
            if positions not in self._frames:
                self._frames[positions] = encode(self._picture(positions), "png")
        except Exception as error:  # a callback's traceback would go to a log that nobody sees
            self.message.value = f"Not redrawn. {type(error).__name__}: {error}"
        else:
            self.image.value, self.message.value = self._frames[positions], ""

    def _static(self) -> str:
        grid = list(itertools.product(*(range(len(values)) for values in self._values.values())))
        if len(grid) > _MOST_FRAMES:
            raise ValueError(f"{len(grid)} frames are too many for a page. Keep to {_MOST_FRAMES}.")
        frames = [data_url(self._picture(positions)) for positions in grid]
        texts = [[_text(value) for value in values] for values in self._values.values()]
        rows = "".join(
            f'<label><span>{html.escape(label)}</span><input type="range" min="0" '
            f'max="{len(shown) - 1}" value="{position}" autocomplete="off">'
            f"<output>{html.escape(shown[position])}</output></label>"
            for label, shown, position in zip(self._values, texts, self._start)
        )
        data = json.dumps({"frames": frames, "texts": texts}).replace("<", "\\u003c")
        script = files("lib.display").joinpath("sliders.js").read_text()
        image = image_tag(frames[grid.index(self._start)], self._alt)
        return f'<div class="book-sliders">{rows}{image}<script>({script})({data})</script></div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        png = base64.b64encode(self._frames[self._start]).decode()
        bundle: dict[str, Any] = {"image/png": png, "text/plain": self._alt}
        if self._html is not None:
            return {**bundle, "text/html": self._html}
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {**bundle, "application/vnd.jupyter.widget-view+json": view}

    def __repr__(self) -> str:
        return f"Sliders({', '.join(self._values)})"


def _position(label: str, wanted: Any, values: list[Any]) -> int:
    """Where a slider starts. 0.3 finds the 0.30000000000000004 of a linspace, or its float32."""
    if wanted in values:
        return values.index(wanted)
    for i, value in enumerate(values):
        numeric = all(isinstance(v, numbers.Real) or hasattr(v, "item") for v in (value, wanted))
        if numeric and math.isclose(value, wanted, rel_tol=1e-6, abs_tol=1e-15):
            return i
    raise ValueError(f"start has {label!r}: {wanted!r}, which no slider offers.")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if type(value) is int else str(value)


def sliders(
    draw: Callable[..., Any],
    controls: Mapping[str, Iterable[Any]],
    *,
    alt: str,
    start: Mapping[str, Any] | None = None,
) -> Sliders:
    """Put sliders on the figure that ``draw`` returns.

    ``controls`` maps each slider's label to its values, in the order of ``draw``'s arguments.
    ``start`` gives first values by label, and ``alt`` describes the figure. On a live kernel each
    move calls ``draw``. While the book is built, every combination is drawn in advance.

    >>> from lib.display import figure
    >>> sliders(lambda k: figure(title=f"k = {k}"), {"degree k": [1, 2, 3]}, alt="Empty axes.")
    Sliders(degree k)
    """
    return Sliders(draw, controls, alt, start or {})
