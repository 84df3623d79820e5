"""Column names: comparing them as people type them, and keeping them apart."""

import re
import unicodedata
from collections.abc import Sequence


def folded(name: str) -> str:
    """The same for `Company Name`, `company_name` and `CompanyName`."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def unique_names(names: Sequence[str]) -> list[str]:
    """A blank name becomes `column_3`, after its position, and a second `city` becomes `city_2`."""
    taken = set(names)
    result: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        if not name or name in result:
            stem, number = (name, 2) if name else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        result[name] = None
    return list(result)


def output_columns(input_columns: Sequence[str], ours: Sequence[str]) -> list[str]:
    """The input's columns, then ours. An input column named like one of ours becomes `input_NAME`."""
    reserved = {name.casefold() for name in ours}
    taken = reserved | {name.casefold() for name in input_columns}
    kept = []
    for name in input_columns:
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
        kept.append(name)
    return [*kept, *ours]


def listed(names: Sequence[str]) -> str:
    """Names for a one-line message, with control characters escaped."""
    shown = ", ".join(repr(name[:60]) for name in names[:40])
    return f"{shown} and {len(names) - 40} more" if len(names) > 40 else shown
