"""What a run shows in the Prefect UI. Publishing is best effort: it does nothing outside a run or in an outage."""

import json
import re
import time
from collections.abc import Mapping, Sequence

from spadework.orchestration.text import sendable

_MAX_MARKDOWN_CHARS = 200_000
_MAX_ROWS = 200
_MAX_CELL_CHARS = 500
_PROGRESS_INTERVAL_S = 2

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Renderers link bare addresses even when their punctuation is escaped. An invisible word joiner prevents that.
_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\S)(?=@)", re.IGNORECASE)
_INDENT = re.compile(r"(?<![^\r\n])[ \t]+")


def escape_markdown(text: str) -> str:
    """Markdown that shows `text` as it is: no image, link, HTML or formatting."""
    return _PUNCTUATION.sub(r"\\\g<0>", _ADDRESS.sub("\u2060", _INDENT.sub("", text)))


def publish_markdown(key: str, markdown: str) -> None:
    """The caller passes text from pages, models and users through `escape_markdown`."""
    _publish("markdown", key, sendable(markdown, _MAX_MARKDOWN_CHARS))


def publish_table(key: str, rows: Sequence[Mapping[str, object]]) -> None:
    """The first rows, with long cells cut. The UI shows cells as plain text."""
    shown = [{_cell(name): _cell(value) for name, value in row.items()} for row in rows[:_MAX_ROWS]]
    _publish("table", key, json.dumps(shown))


class Progress:
    """A progress bar on the run's page. `update` may be called for every row: few calls reach the server."""

    def __init__(self, key: str, description: str = "") -> None:
        self._id = _publish("progress", key, 0.0, _description(description))
        self._sent_at = time.monotonic()

    def update(self, done: int, total: int, description: str = "", *, final: bool = False) -> None:
        from spadework.orchestration.adapted import publishing

        if self._id and (final or done >= total or time.monotonic() - self._sent_at >= _PROGRESS_INTERVAL_S):
            self._sent_at = time.monotonic()
            publishing.update(self._id, min(100 * done / total, 100) if total else 100, _description(description))


def _publish(kind: str, key: str, data: object, description: str | None = None) -> str | None:
    from spadework.orchestration.adapted import publishing

    return publishing.create(kind, re.sub("[^a-z0-9]+", "-", key.lower()), data, description)


def _description(text: str) -> str | None:
    return escape_markdown(_cell(text)) or None


def _cell(value: object) -> str:
    return "" if value is None else sendable(str(value), _MAX_CELL_CHARS)
