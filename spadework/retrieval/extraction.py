"""Narrowing a page to a task. The ranker does it for free; a small model then picks from what is left.

The model only names passage numbers, so what comes back is verbatim by construction and costs few output tokens.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from spadework.documents import Document
from spadework.errors import AccountError, CallError, OverBudget
from spadework.journal.results import save_result, saved_result
from spadework.keys import digest
from spadework.models.base import Model
from spadework.models.completion import complete
from spadework.models.messages import Request, UserTurn
from spadework.prompts import render
from spadework.spending.budget import Account
from spadework.text.passages import best_passages
from spadework.text.sentences import Span, split_sentences
from spadework.tokens import count_tokens

WORTH_A_CALL_TOKENS = 400
"""Below this, the call costs more than the tokens that it could save."""
TASK_CHARS = 2000
REPLY_TOKENS = 600
REPLY_SCHEMA = {
    "type": "object",
    "properties": {"keep": {"type": "array", "items": {"type": "integer"}}},
    "required": ["keep"],
    "additionalProperties": False,
}
KEPT = re.compile(r'"keep"\s*:\s*\[([\d\s,]*)\]')


async def extract(
    account: Account,
    page: Document,
    task: str,
    max_tokens: int,
    *,
    model: Model | None,
    prompts: str,
    skip: Sequence[Span] = (),
) -> list[Span]:
    ranked = await asyncio.to_thread(best_passages, page.text, task, max_tokens, skip=skip)
    spans = [(passage.start, passage.end) for passage in ranked]
    if model is None or not task or count_tokens(" ".join(passage.text for passage in ranked)) <= WORTH_A_CALL_TOKENS:
        return spans
    sentences = [(part.start + start, part.start + end) for part in ranked for start, end in split_sentences(part.text)]
    try:
        kept = await _choose(replace(account, purpose="extraction"), model, prompts, page, task, sentences)
    except AccountError:
        raise
    except (CallError, OverBudget):
        return spans
    if kept == []:  # The model may be wrong that nothing helps, so the ranker's very best stays.
        best = best_passages(page.text, task, WORTH_A_CALL_TOKENS // 2, skip=skip)
        return [(passage.start, passage.end) for passage in best]
    return spans if kept is None else _joined(page.text, kept)


async def _choose(
    account: Account, model: Model, prompts: str, page: Document, task: str, sentences: list[Span]
) -> list[Span] | None:
    """None if the reply cannot be used."""
    numbered = (f"{number}: {' '.join(page.text[a:b].split())}" for number, (a, b) in enumerate(sentences, 1))
    text = "\n".join([f"Task: {task[:TASK_CHARS]}", f"Page: {page.title[:200]}", "", *numbered])
    key = digest(account.run_id, account.agent, "extraction", text)
    if (reply := saved_result(key)) is None:
        request = Request(
            render(prompts, "extraction"), [UserTurn(text)], REPLY_TOKENS, schema=REPLY_SCHEMA, strict=True
        )
        reply = (await complete(account, model, request, lambda done: save_result(key, account.run_id, done.text))).text
    if not (listed := KEPT.search(reply)):
        return None
    numbers = {int(number) for number in re.findall(r"\d{1,6}", listed[1])}
    kept = [span for number, span in enumerate(sentences, 1) if number in numbers]
    return kept if kept or not numbers else None


def _joined(text: str, spans: list[Span]) -> list[Span]:
    joined = spans[:1]
    for start, end in spans[1:]:
        if text[joined[-1][1] : start].strip():
            joined.append((start, end))
        else:
            joined[-1] = (joined[-1][0], end)
    return joined
