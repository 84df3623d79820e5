"""Which row of a sheet or a delimited file is its header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from spadework.errors import InputError
from spadework.tables.names import folded

SAMPLE_ROWS = 60
_TITLE_ROWS = 12
_FIGURE = re.compile(r"[-+$€£]?\d[\d\s.,:/T%-]*")


@dataclass
class Line:
    """A row near the top that is not empty."""

    number: int
    cells: list[str]
    gap: int
    """Empty rows just above it."""

    @cached_property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @cached_property
    def extent(self) -> int:
        return max(position for position, cell in enumerate(self.cells, 1) if cell.strip())

    @property
    def spaced(self) -> bool:
        """Whether a space follows every separator, as in prose."""
        return self.extent > 1 and all(cell.startswith(" ") for cell in self.cells[1 : self.extent])

    @property
    def has_figure(self) -> bool:
        return any(_FIGURE.fullmatch(cell) for cell in self.filled)

    @property
    def wordy(self) -> bool:
        return len(self.filled[0].split()) > 2

    def hits(self, wanted: Sequence[str]) -> int:
        return len({folded(cell) for cell in self.filled if len(cell) < 500} & {folded(name) for name in wanted})


def named_header(lines: Sequence[Line], wanted: Sequence[str]) -> Line | None:
    """The top row with the most wanted names. A row under one as full as itself is data, whatever it says."""
    candidates = []
    widest = 1
    for at, line in enumerate(lines[:_TITLE_ROWS]):
        under_title = widest == 1 and (at < 2 or lines[at - 1].wordy)
        if line.hits(wanted) and (under_title or len(line.filled) > widest or line.gap):
            candidates.append(line)
        widest = max(widest, len(line.filled))
    return max(candidates, key=lambda line: (line.hits(wanted), len(line.filled) > 1), default=None)


def find_header(lines: Sequence[Line], wanted: Sequence[str], unit: str) -> Line:
    if not lines:
        raise InputError("it is empty")
    if header := named_header(lines, wanted) or _under_title(lines, unit) or _under_group_headings(lines):
        return header
    _check_first_is_header(lines, unit)
    return lines[0]


def _under_title(lines: Sequence[Line], unit: str) -> Line | None:
    """The first full row, if the rows above it are a title."""
    [(width, _)] = Counter(line.extent for line in reversed(lines)).most_common(1)
    at = next((at for at, line in enumerate(lines[:_TITLE_ROWS]) if line.extent >= width), 0)
    if at in (0, len(lines) - 1):
        return None
    above, header, body = lines[:at], lines[at], lines[at + 1 :]
    set_apart = header.gap > body[0].gap
    if not all(_is_caption(line) or (set_apart and len(line.filled) <= 2) for line in above):
        return None
    if _heads_figures(header, body) and (set_apart or at == 1 or above[0].wordy):
        return header
    if header.spaced and not above[0].wordy and not set_apart:
        return None  # One column of values such as "Paris, France".
    if not header.spaced and not header.has_figure and (set_apart or above[0].wordy or (width > 2 and at == 1)):
        return header
    raise _title_or_header(above[0], header, unit)


def _heads_figures(header: Line, body: Sequence[Line]) -> bool:
    return not header.has_figure and all(line.has_figure for line in body[:3])


def _under_group_headings(lines: Sequence[Line]) -> Line | None:
    """The second row, if the first only groups the columns that it names, as merged cells do."""
    if len(lines) < 4 or not lines[0].cells[0].strip() or len(lines[0].filled) > len(lines[1].filled) - 2:
        return None
    return lines[1] if _heads_figures(lines[1], lines[2:]) else None


def _is_caption(line: Line) -> bool:
    label = line.filled[0]
    return len(line.filled) == 1 or line.spaced or label.endswith(":") or (len(line.filled) == 2 and line.has_figure)


def _check_first_is_header(lines: Sequence[Line], unit: str) -> None:
    first = lines[0]
    if len(first.filled) == 1:
        for above, line, following in zip(lines[:4], lines[1:], lines[2:], strict=False):
            is_title = (first.wordy or above is first) and " " in above.filled[0] and line.gap > following.gap
            is_note = ": " in first.filled[0] and ": " not in line.filled[0]
            if (is_title or is_note) and not line.wordy:
                raise _title_or_header(first, line, unit)
    is_address = any(re.match(r"https?://\S+$", cell) for cell in first.filled)
    is_question = all(line.filled[-1].endswith("?") for line in lines[:2])
    is_prose = all(line.wordy and line.filled[0].endswith((".", "!")) for line in lines[:2])
    if is_address or is_question or is_prose:
        raise InputError(f"{unit} {first.number} holds values, not column names: add a header row above it")


def _title_or_header(first: Line, other: Line, unit: str) -> InputError:
    return InputError(
        f"the header could be {unit} {first.number} or {unit} {other.number}: "
        "delete the title, or else name every column and quote values that hold a separator"
    )
