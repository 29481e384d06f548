"""Modules that remember what their weights alone do not say, also through a ``state_dict``."""

import json
from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor

from lib._support.alerts import warn
from lib._support.arrays import as_inputs, as_tensor, in_column_order
from lib._support.modes import transforming

State = Mapping[str, Tensor]

# The entry that holds the notes, if there are any: the bytes of their JSON. They are floats like
# all other entries, so that code which averages or casts whole states still works.
_NOTES = "notes"


class Saveable(torch.nn.Module):
    """It notes the ``columns`` that it was fitted on, and any part that is code and not weights."""

    columns: list[str] | None = None

    def _foreign_code(self) -> str | None:
        """A description of the part that a user supplied, if there is one."""
        return None

    def _inputs(self, x: Any, d: int, like: Tensor) -> Tensor:
        """Finite inputs, with their columns in order, in the type and on the device of ``like``."""
        rows = as_inputs(in_column_order(x, self.columns), d)
        if not transforming():  # vmap cannot branch on values
            as_tensor("x", rows)  # refuses NaN; its result is detached, so it is not the one kept
        return rows.to(like)

    @classmethod
    def _require(cls, state: State, *keys: str) -> None:
        if not isinstance(state, Mapping):
            raise TypeError(f"Expected a state_dict, got {type(state).__name__}.")
        if missing := [key for key in keys if key not in state]:
            raise ValueError(
                f"This is not the state of a {cls.__name__}: it lacks {missing[0]!r}, "
                f"and has {', '.join(list(state)[:8])}."
            )

    def _filled(self, state: State) -> Self:
        """This module with the state loaded, unless that came from a different one."""
        if mismatch := self._mismatch(read_notes(state)):
            raise ValueError(mismatch)
        try:
            self.load_state_dict(state)
        except RuntimeError as error:
            raise ValueError(str(error)) from error
        return self

    def _mismatch(self, notes: dict[str, Any]) -> str | None:
        saved, own = notes.get("code"), self._foreign_code()
        if saved in (None, own):
            return None
        return f"This state was saved with {saved}, and is being loaded into {own or 'another'}."

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        notes = {"columns": self.columns, "code": self._foreign_code()}
        if any(notes.values()):
            text = json.dumps(notes).encode()
            destination[prefix + _NOTES] = torch.tensor(list(text), dtype=torch.float64)

    def _load_from_state_dict(self, state: Any, prefix: str, *others: Any) -> None:
        notes = read_notes(state, prefix)
        if mismatch := self._mismatch(notes):
            warn(mismatch)
        self.columns = notes.get("columns")
        state.pop(prefix + _NOTES, None)  # torch hands over a copy
        super()._load_from_state_dict(state, prefix, *others)


def read_notes(state: State, prefix: str = "") -> dict[str, Any]:
    text = state.get(prefix + _NOTES)
    return {} if text is None else json.loads(bytes(text.double().round().byte().tolist()))


def described(module: torch.nn.Module) -> str:
    """The classes in a module, each with the numbers that it keeps outside its state."""
    parts = []
    for part in module.modules():
        # Torch's integers are sizes, which the state shows, or vary between its versions.
        kinds = (float,) if type(part).__module__.startswith("torch.") else (float, int)
        numbers = [f"{name}={v:g}" for name, v in sorted(vars(part).items()) if type(v) in kinds]
        parts.append(type(part).__name__ + (f"({', '.join(numbers)})" if numbers else ""))
    return ", ".join(parts)
