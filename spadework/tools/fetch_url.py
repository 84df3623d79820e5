"""Reading a page."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import AliasChoices, Field

from spadework.agent.reach import reachable_url
from spadework.journal.events import EventType
from spadework.keys import digest
from spadework.pages.urls import canonical_url
from spadework.retrieval.extraction import extract
from spadework.retrieval.library import Stored
from spadework.tokens import count_tokens, estimate_tokens
from spadework.tools.base import Arguments, Outcome, Shown, ShownPassages, Texts, Tool, ToolJob

HEADING_TOKENS = 60
COUNTED_CHARS = 500_000


class Pages(Arguments):
    urls: Texts = Field(min_length=1, validation_alias=AliasChoices("urls", "url"))
    focus: str = Field("", description="What to look for")
    more: bool = Field(False, description="Show further passages of a page that you have read")


@dataclass(frozen=True, slots=True)
class Reading:
    page: Stored
    spans: list[tuple[int, int]]


class FetchUrl(Tool[Pages, Reading]):
    """Read pages. Returns their passages on the focus, word for word."""

    name = "fetch_url"
    arguments = Pages
    value = Reading
    if_repeated = "Give another focus, or set more to true."

    def items(self, arguments: Pages) -> list[str]:
        return arguments.urls

    def fingerprint(self, arguments: Pages, item: str) -> str | None:
        return None if arguments.more else digest(self.name, canonical_url(item), arguments.focus.casefold())

    def perform(self, job: ToolJob[Pages]) -> Outcome[Reading]:
        agent, level = job.agent, job.agent.run.plan.level
        if job.item not in job.arguments.urls[: level.fetch_urls]:
            return Outcome(error=f"One call may read at most {level.fetch_urls} URLs")
        stored = agent.wait(agent.run.library.read(job.account, reachable_url(agent.run, job.item)))
        page = stored.load()
        room = max(job.max_tokens - HEADING_TOKENS, HEADING_TOKENS)
        task = "" if level.extraction == "none" else job.arguments.focus or agent.task
        max_tokens = room if level.extraction == "none" else min(room, level.fetch_tokens)
        model = agent.small_model if level.extraction == "model" and not job.arguments.more else None
        skip = agent.seen.spans(stored, page.text)
        narrowing = extract(job.account, page, task, max_tokens, model=model, prompts=level.prompts, skip=skip)
        spans = agent.wait(narrowing)
        if not spans and job.arguments.more:  # All that matches has been shown, so read on from the start.
            spans = agent.wait(extract(job.account, page, "", max_tokens, model=None, prompts=level.prompts, skip=skip))
        return Outcome(Reading(stored, spans))

    def present(self, done: Sequence[tuple[ToolJob[Pages], Outcome[Reading]]]) -> Shown:
        texts, passages = [], []
        for job, outcome in done:
            if outcome.value is None:
                texts.append(f"Could not read {job.item[:200]}, which proves nothing: {outcome.error}")
                continue
            shown, remark = _show(job, outcome.value)
            passages.append(shown)
            texts.append(f"{shown.block()}\n{remark}".replace("\n\n", "\n").strip())
        return Shown("\n\n".join(texts), passages)


def _show(job: ToolJob[Pages], reading: Reading) -> tuple[ShownPassages, str]:
    agent, text = job.agent, reading.page.load().text
    agent.seen.add(reading.page, text, reading.spans)
    shown = ShownPassages.of(agent.run.sources.add(reading.page), reading.page, [text[a:b] for a, b in reading.spans])
    page_tokens = count_tokens(text) if len(text) <= COUNTED_CHARS else estimate_tokens(text)
    sizes = {"page_tokens": page_tokens, "kept_tokens": count_tokens(shown.snippet)}
    agent.emit(EventType.EXTRACTION, job.key, url=reading.page.url, **sizes)
    share = sum(end - start for start, end in agent.seen.spans(reading.page, text)) / max(len(text), 1)
    if share > 0.97:
        return shown, "" if reading.spans else "(You have seen all of this page.)"
    return shown, f"({'' if reading.spans else 'Nothing new on this focus. '}You have seen {share:.0%} of this page.)"
