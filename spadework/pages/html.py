"""The main text of an HTML page."""

import trafilatura


def read_html(source: str) -> tuple[str, str, str | None]:
    """The title, the text and the date of publication."""
    return "", (trafilatura.extract(source, include_comments=False) or "").replace("\n", "\n\n"), None
