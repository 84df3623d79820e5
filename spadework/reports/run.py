"""The page of `spadework show RUN --html`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, groupby
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from spadework.agent.answer import Answer
from spadework.documents import Document
from spadework.errors import StorageError
from spadework.evidence.citations import Citation
from spadework.ledger.details import RunDetails
from spadework.reports.page import is_web_url, render
from spadework.retrieval.sources import Sources
from spadework.text.verbatim import find_quote

CONTEXT_CHARS = 240
MARKER = re.compile(r"\[(\d{1,6})\]")
HEADING_LINE = re.compile(r"^#{1,6} .*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Quoted:
    citation: Citation
    before: str = ""
    after: str = ""
    in_context: bool = False


def run_page(details: RunDetails) -> str:
    answer = details.answer
    return render(
        "run.html",
        details=details,
        prose=_prose(answer) if answer and answer.data is None else None,
        sources=_by_source(answer) if answer else [],
    )


def _by_source(answer: Answer) -> list[list[Quoted]]:
    sources = Sources(answer.run_id)
    citations = sorted(dict.fromkeys(answer.citations), key=lambda cited: cited.id)
    return [[_in_context(cited, sources) for cited in group] for _, group in groupby(citations, lambda cited: cited.id)]


def _in_context(citation: Citation, sources: Mapping[int, Document]) -> Quoted:
    with suppress(KeyError, StorageError):  # The page has been pruned.
        text = sources[citation.id].text
        if span := find_quote(citation.quote, text):
            before, after = text[max(span[0] - CONTEXT_CHARS, 0) : span[0]], text[span[1] : span[1] + CONTEXT_CHARS]
            if span[0] > CONTEXT_CHARS:
                before = "… " + before.split(" ", 1)[-1]
            if span[1] + CONTEXT_CHARS < len(text):
                after = after.rsplit(" ", 1)[0] + " …"
            return Quoted(citation, HEADING_LINE.sub("", before), HEADING_LINE.sub("", after), in_context=True)
    return Quoted(citation)


def _prose(answer: Answer) -> Markup:
    """The model's Markdown, with no HTML and no images of its own, and each marker as a link to its source."""
    verdicts = _verdicts(answer)

    def marker(found: re.Match[str]) -> str:
        if (number := int(found[1])) not in verdicts:
            return found[0]
        tone, title = ("", "verified") if next(verdicts[number]) else (" warn", "not verified")
        return f'<a class="cite{tone}" href="#source-{number}" title="{title}">{number}</a>'

    def text(_: Any, tokens: Any, place: int, *__: Any) -> str:
        return MARKER.sub(marker, str(escape(tokens[place].content)))

    markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
    markdown.validateLink = is_web_url  # type: ignore[method-assign]
    markdown.add_render_rule("text", text)
    return Markup(markdown.render(answer.answer))


def _verdicts(answer: Answer) -> dict[int, Iterator[bool]]:
    """For each source, whether its markers passed, in order. If they cannot be paired, one failure marks them all."""
    markers = Counter(map(int, MARKER.findall(answer.answer)))
    passed: dict[int, list[bool]] = {}
    for cited in answer.citations:
        passed.setdefault(cited.id, []).append(cited.verified)
    return {number: cycle(each if len(each) == markers[number] else [all(each)]) for number, each in passed.items()}
