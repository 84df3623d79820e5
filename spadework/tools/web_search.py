"""Searching, and the snippets that come of it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import AliasChoices, Field

from spadework.documents import Query, Recency
from spadework.keys import digest
from spadework.models.messages import ToolSpec
from spadework.retrieval.library import Library, Stored
from spadework.retrieval.sources import heading
from spadework.text.passages import best_passages, snippets
from spadework.tokens import count_tokens
from spadework.tools.base import Arguments, Outcome, Shown, ShownPassages, Texts, Tool, ToolJob

LEAST_TOKENS_PER_HIT = 150
QUERY_CHARS = 1000


class Queries(Arguments):
    queries: Texts = Field(min_length=1, validation_alias=AliasChoices("queries", "query"))


class WebQueries(Queries):
    domains: Texts = Field([], max_length=20, description="Optional. Only these sites; a leading - excludes one")
    recency: Recency | None = Field(None, description="Optional. Only pages this recent")


Q = TypeVar("Q", bound=Queries)


class SearchTool(Tool[Q, list[Stored]]):
    value = list[Stored]
    if_repeated = "Use other words, read a result, or answer."

    @abstractmethod
    def query(self, job: ToolJob[Q]) -> Query: ...

    def items(self, arguments: Q) -> list[str]:
        return [query[:QUERY_CHARS] for query in arguments.queries]

    def fingerprint(self, arguments: Q, item: str) -> str:
        return digest(self.name, item.casefold().split(), arguments.model_dump(exclude={"queries"}))

    def perform(self, job: ToolJob[Q]) -> Outcome[list[Stored]]:
        found = job.agent.wait(job.agent.run.library.search(job.account, self.query(job)))
        return Outcome(list(found.hits), found.error, found.over_budget, may_pass=bool(found.error))

    def present(self, done: Sequence[tuple[ToolJob[Q], Outcome[list[Stored]]]]) -> Shown:
        """Hits are merged across the queries, and nothing that the model has seen is shown again."""
        merged: dict[int, tuple[Stored, list[str]]] = {}
        remarks = []
        for job, outcome in done:
            max_tokens = min(job.max_tokens, job.agent.run.plan.level.search_tokens // len(done))
            shown = _add_snippets(job, outcome.value or [], max_tokens, merged)
            if outcome.error:
                job.agent.failed_searches.append(outcome.error)
                remarks.append(f'The search for "{job.item[:100]}" failed, which proves nothing: {outcome.error}')
            elif not shown:
                remarks.append(f'"{job.item[:100]}" found nothing{" new" if outcome.value else ""}.')
                if job.arguments.model_dump(exclude={"queries"}, exclude_defaults=True):
                    remarks[-1] += " Try it without filters."
        passages = [ShownPassages.of(source_id, stored, texts) for source_id, (stored, texts) in merged.items()]
        return Shown("\n\n".join([*(part.block() for part in passages), *remarks]), passages)


class WebSearch(SearchTool[WebQueries]):
    """Search for pages. Returns numbered sources with the sentences that match."""

    name = "web_search"
    arguments = WebQueries

    def spec_for(self, library: Library) -> ToolSpec:
        """A corpus alone has no dates, and no sites that a model could know: a guessed one would hide every page."""
        if library.provider:
            return self.spec
        only_queries = {"properties": {"queries": self.spec.parameters["properties"]["queries"]}}
        return replace(self.spec, parameters=self.spec.parameters | only_queries)

    def query(self, job: ToolJob[WebQueries]) -> Query:
        limit, given = job.agent.run.plan.level.search_results, job.arguments
        domains = tuple(given.domains) if job.agent.run.library.provider else ()
        return Query(query=job.item, limit=limit, domains=domains, recency=given.recency)


def _add_snippets(
    job: ToolJob[Q], hits: list[Stored], max_tokens: int, merged: dict[int, tuple[Stored, list[str]]]
) -> bool:
    agent = job.agent
    hits = hits[: max(max_tokens // LEAST_TOKENS_PER_HIT, 1)]
    documents = [hit.load() for hit in hits]
    heading_tokens = sum(count_tokens(heading(1000, hit)) + 4 for hit in hits)
    skip = [agent.seen.spans(hit, document.text) for hit, document in zip(hits, documents, strict=True)]
    # Escaped markers and line breaks add a little to what the ranker counts.
    chosen = snippets(documents, job.item, max(int((max_tokens - heading_tokens) * 0.95), 30), skip=skip)
    if page_tokens := agent.run.plan.level.search_page_tokens:
        chosen = [
            best_passages(document.text, job.item, page_tokens, skip=spans)
            if sum(count_tokens(passage.text) for passage in passages) > page_tokens
            else passages
            for document, spans, passages in zip(documents, skip, chosen, strict=True)
        ]
    shown = False
    for hit, document, passages in zip(hits, documents, chosen, strict=True):
        fresh = agent.seen.unseen(hit, passages)
        if fresh or (not document.text and agent.run.sources.id_of(hit.url) is None):
            agent.seen.add(hit, document.text, [(passage.start, passage.end) for passage in fresh])
            merged.setdefault(agent.run.sources.add(hit), (hit, []))[1].extend(passage.text for passage in fresh)
            shown = True
    return shown
