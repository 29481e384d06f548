"""One control of a figure, as a live widget and as plain HTML."""

import html
from dataclasses import dataclass
from typing import Any

import ipywidgets

FRAME_MILLISECONDS = 600


@dataclass(frozen=True)
class Control:
    """A slider over numbers, or a row of buttons over names. It starts at position ``start``."""

    label: str
    values: list[Any]
    start: int
    plays: bool

    @property
    def texts(self) -> list[str]:
        return [_text(value) for value in self.values]

    @property
    def is_choice(self) -> bool:
        return all(isinstance(value, str) for value in self.values) and not self.plays

    def widget(self) -> Any:
        """Its ``value`` and its ``index`` are both the position."""
        settings: dict[str, Any] = {
            "options": [(text, i) for i, text in enumerate(self.texts)],
            "value": self.start,
            "description": self.label,
            "layout": ipywidgets.Layout(width="95%", max_width="600px"),
        }
        if self.is_choice:
            style = {"description_width": "initial", "button_width": "auto"}
            return ipywidgets.ToggleButtons(style=style, **settings)
        style = {"description_width": "initial"}
        return ipywidgets.SelectionSlider(style=style, continuous_update=False, **settings)

    def row(self, widget: Any) -> Any:
        """The widget, behind its play button if it has one."""
        if not self.plays:
            return widget
        last = len(self.values) - 1
        play = ipywidgets.Play(self.start, max=last, interval=FRAME_MILLISECONDS, show_repeat=False)
        play.layout.flex = "none"
        ipywidgets.jslink((play, "value"), (widget, "index"))
        return ipywidgets.HBox([play, widget], layout=ipywidgets.Layout(max_width="600px"))

    def html(self, group: str) -> str:
        """``group`` is a name that no other control on the page has."""
        label, texts = html.escape(self.label), [html.escape(text) for text in self.texts]
        if self.is_choice:
            buttons = "".join(
                f'<label><input type="radio" name="{group}" value="{i}" autocomplete="off"'
                f"{' checked' * (i == self.start)}><span>{text}</span></label>"
                for i, text in enumerate(texts)
            )
            inside = f'<div role="radiogroup" aria-label="{label}">{buttons}</div>'
        else:
            inside = (
                f'<input type="range" min="0" max="{len(texts) - 1}" value="{self.start}" '
                f'aria-label="{label}" aria-valuetext="{texts[self.start]}" autocomplete="off">'
                f"<output>{texts[self.start]}</output>"
            )
        play = '<button type="button">Play</button>' * self.plays
        return f'<div class="control"><span>{label}{play}</span>{inside}</div>'


def waiting_sign(widget: Any) -> Any:
    """A label for each position of a control, of which the browser shows the current one.

    The kernel blanks the label of the position that it has drawn. So any other position says
    "Redrawing" at once, even while the kernel is too busy to hear of the move.
    """
    labels = [ipywidgets.Label() for _ in widget.options]
    sign = ipywidgets.Tab(labels, selected_index=widget.index).add_class("book-waiting")
    ipywidgets.jsdlink((widget, "index"), (sign, "selected_index"))
    return sign


def _text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if type(value) is int else str(value)
