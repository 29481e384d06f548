"""One row of a sweep table as text, with its own types and a checksum.

After the settings and results come five columns. ``failure`` says why a cell failed. ``made_by``
names the function and its version. ``cell`` fingerprints that and the settings together.
``format`` is the table's version. ``check`` has one letter for the type of each value, then a
checksum of the values to 15 digits, which is what a spreadsheet keeps.
"""

import hashlib
import json
from typing import Any

FORMAT = "sweep-1"
BOOKKEEPING = ("failure", "made_by", "cell", "format", "check")

Row = dict[str, Any]
Fields = dict[str, str]


def digest(text: str) -> str:
    """A short hash. Its leading letter keeps spreadsheets from reading it as a number."""
    return "x" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _letter(value: Any) -> str:
    if not isinstance(value, str):
        return {bool: "b", int: "i", float: "f"}[type(value)]
    # Text is quoted as in JSON if it would vanish, break the line, or run as a formula.
    plain = value and value == value.strip() and value.isprintable() and value[0] not in "=+-@"
    return "s" if plain else "q"


def _checksum(row: Row) -> str:
    # Sorted by name, and blind to empty values, so that columns may move and new ones may come.
    values = [(name, row[name]) for name in sorted(row) if row[name] is not None]
    return digest(repr([(name, f"{v + 0:.15g}" if type(v) is float else v) for name, v in values]))


def encode(row: Row) -> Fields:
    row = {name: v for name, v in {**row, "format": FORMAT}.items() if v is not None}
    letters = {name: _letter(row[name]) for name in sorted(row)}
    fields = {name: json.dumps(v) if letters[name] == "q" else str(v) for name, v in row.items()}
    return {**fields, "check": f"{''.join(letters.values())}-{_checksum(row)}"}


def decode(fields: Fields) -> Row:
    """The row's values. If they are not the ones that were written, the error says what changed."""
    if not fields.get("check"):
        raise ValueError("the row is cut short, or is not a result. Delete it.")
    if fields.get("format") != FORMAT:
        raise ValueError(f"its format is {fields.get('format')!r}, and this lib reads {FORMAT!r}.")
    letters, _, checksum = fields["check"].partition("-")
    filled = sorted(name for name in fields if fields[name] and name != "check")
    if len(filled) != len(letters):
        suspects = filled if len(filled) == len(letters) + 1 else []
        if added := [name for name in suspects if is_intact({**fields, name: ""})]:
            raise ValueError(
                f"column {added[0]!r} was added or filled in. Notes may go to the right of 'check'."
            )
        raise ValueError("values were added or removed since it was written. Restore the file.")
    row: Row = dict.fromkeys(name for name in fields if name != "check")
    for name, letter in zip(filled, letters):
        try:
            row[name] = _value(fields[name], letter)
        except (ValueError, KeyError, OverflowError):
            raise ValueError(f"column {name!r} was changed to {fields[name]!r}.") from None
    if _checksum(row) != checksum:
        raise ValueError(
            "its values no longer match its checksum. A spreadsheet may have rounded or "
            "reformatted them. Restore the file, or delete the row and run the sweep again."
        )
    del row["format"]
    return row


def is_intact(fields: Fields) -> bool:
    try:
        decode(fields)
    except ValueError:
        return False
    return True


def _value(text: str, letter: str) -> Any:
    if letter in "sq":
        return text if letter == "s" else json.loads(text)
    if letter == "b":
        return {"true": True, "false": False}[text.strip().lower()]
    if letter == "i" and text.lstrip("-").isdigit():
        return int(text)
    number = float(text.replace(",", "."))  # the checksum catches a comma that meant thousands
    return int(number) if letter == "i" and number.is_integer() else number
