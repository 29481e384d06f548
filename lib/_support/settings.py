"""What the recipes of both papers share: how they are varied, and how they print."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

from lib._support import checks


@dataclasses.dataclass(frozen=True, repr=False)
class Settings:
    def replace(self, **changes: Any) -> Self:
        """A copy with these settings changed."""
        checks.keywords(changes, [field.name for field in dataclasses.fields(self)])
        return dataclasses.replace(self, **changes)

    @classmethod
    def given(cls, recipe: Self | None, **changes: Any) -> Self:
        """What a call's ``recipe=`` and its other keywords come to."""
        if not isinstance(recipe, cls | None):
            raise TypeError(f"recipe must be a lib.{cls.__name__}, got {recipe!r}.")
        return (recipe or cls()).replace(**changes)

    def _check(self, check: Callable[..., Any], *names: str, **bounds: Any) -> None:
        """Keep each setting as ``check`` returns it. One whose default is None may be None."""
        for name in names:
            value = getattr(self, name)
            if value is not None or getattr(type(self), name, 0) is not None:
                object.__setattr__(self, name, check(name, value, **bounds))

    def __repr__(self) -> str:
        """Only what differs from the default is shown."""
        changed = [
            f"{field.name}={f'{value:.4g}' if isinstance(value, float) else name_of(value)}"
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def name_of(value: object) -> str:
    return getattr(value, "__name__", repr(value))
