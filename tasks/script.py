"""The tasks that a sandbox script maps. The journal remembers each paid call, so they are not checkpointed again."""

from collections.abc import Sequence

from spadework import ioloop
from spadework.orchestration.results import plain_task
from spadework.sandbox import work


@plain_task("search", "{label}")
def search_query(label: str, batch: work.Batch, query: object) -> work.Pair:
    return ioloop.run(work.search_one(batch, query))


@plain_task("fetch", "{label}")
def fetch_page(label: str, batch: work.Batch, url: object) -> work.Pair:
    return ioloop.run(work.fetch_one(batch, url))


@plain_task("extract", "{label}")
def extract_chunk(
    label: str, batch: work.Batch, extraction: work.Extraction, inputs: Sequence[object]
) -> list[work.Pair]:
    return ioloop.run(work.extract_chunk(batch, extraction, inputs))
