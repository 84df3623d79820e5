"""`builtin/reader`: searches for the question, then quotes the sentences that match it best. It needs no key."""

import asyncio
from collections.abc import Mapping

from spadework.documents import Document
from spadework.evidence.citations import escape_markers
from spadework.models.base import Model
from spadework.models.messages import Reply, Request, search_for
from spadework.text.passages import best_sentences

ANSWER_CHARS = 600
MARKER_CHARS = 8
NOTHING_FOUND = "No evidence was found for this question."


class Reader(Model):
    async def send(self, request: Request, max_output_tokens: int) -> Reply:
        can_search = request.allow_tools and any(tool.name == "web_search" for tool in request.tools)
        if can_search and len(request.history) == 1:
            return Reply("", (search_for(request.question),))
        return Reply(await asyncio.to_thread(lambda: quoted_answer(request.question, request.sources())))


def quoted_answer(question: str, sources: Mapping[int, Document]) -> str:
    ids = list(sources)
    lines: list[str] = []
    for index, sentence in best_sentences(list(sources.values()), question, ANSWER_CHARS - 3 * MARKER_CHARS):
        line = f"{escape_markers(' '.join(sentence.text.split()))} [{ids[index]}]"
        if len("\n".join([*lines, line])) <= ANSWER_CHARS:
            lines.append(line)
    return "\n".join(lines) or NOTHING_FOUND
