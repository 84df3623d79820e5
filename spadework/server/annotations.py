"""Where an answer's text cites its sources."""

from collections.abc import Iterator
from typing import Any

from spadework.agent.answer import Answer
from spadework.documents import Document
from spadework.evidence.markers import Resolver


def annotations(answer: Answer) -> list[dict[str, Any]]:
    """One for each marker. JSON has no markers, so each of its sources is given for the whole text."""
    cited = {citation.id: citation for citation in answer.citations}
    whole = [(0, len(answer.answer), source_id) for source_id in cited]
    return [
        {"type": "url_citation", "url": cited[id].url, "title": cited[id].title, "start_index": start, "end_index": end}
        for start, end, id in (_markers(answer) if answer.data is None else whole)
    ]


def without_markers(answer: Answer) -> str:
    kept, after = [], 0
    for start, end, _ in _markers(answer) if answer.data is None else ():
        kept.append(answer.answer[after:start].rstrip(" "))
        after = end
    return "".join(kept) + answer.answer[after:]


def _markers(answer: Answer) -> Iterator[tuple[int, int, int]]:
    """The start, end and source of each. The citation checker's own reader tells [1] from `values[1]`."""
    sources = {cited.id: Document(url=cited.url, title=cited.title, text="") for cited in answer.citations}
    resolver, offset, in_code = Resolver(sources, ""), 0, False
    for line in answer.answer.splitlines(keepends=True):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        for found in () if in_code else resolver.references(line):
            if found.ids and line[found.start : found.end] == f"[{found.ids[0]}]":
                yield offset + found.start, offset + found.end, found.ids[0]
        offset += len(line)
