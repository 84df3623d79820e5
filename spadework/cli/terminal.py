"""Printing. Results go to standard output and progress to standard error, and text from outside stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
PIPE_WIDTH = 100_000


def plain(text: str) -> str:
    """Without the control characters by which a page could drive a terminal."""
    return CONTROL.sub("", text)


def show(text: str = "", style: str | None = None) -> None:
    _print(text, style, stderr=False)


def say(text: str, style: str | None = None) -> None:
    _print(text, style, stderr=True)


def show_json(value: object) -> None:
    """One line of JSON Lines."""
    print(json.dumps(value, default=str, separators=(", ", ": ")))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        table.add_column(Text(plain(column)), justify="right" if column in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(str(cell))) for cell in row))
    console(stderr=False).print(table)


@cache
def console(*, stderr: bool) -> "Console":
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPE_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def _print(text: str, style: str | None, *, stderr: bool) -> None:
    stream = sys.stderr if stderr else sys.stdout
    if stream.isatty():
        console(stderr=stderr).print(plain(text), style=style)
    else:
        print(plain(text), file=stream, flush=stderr)
