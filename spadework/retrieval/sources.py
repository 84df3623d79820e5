"""A run's numbered sources. Its agents share the numbers, and they outlast compaction and a resume."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from spadework.documents import Document
from spadework.evidence.citations import escape_markers
from spadework.journal import journal
from spadework.journal.results import saved_page
from spadework.pages.urls import canonical_url
from spadework.retrieval.library import Stored

TITLE_CHARS = 150
URL_CHARS = 300


class Sources(Mapping[int, Document]):
    """A source's text is all that was retrieved from its URL: search excerpts and the page itself."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._ids: dict[str, int] = {}
        self._texts: dict[int, list[Stored]] = {}
        self._load = lru_cache(maxsize=64)(self._joined)
        rows = journal().execute(
            "SELECT source_id, url, title, digest FROM sources WHERE run_id = ? ORDER BY source_id, digest", [run_id]
        )
        for source_id, *stored in rows:
            self._ids[canonical_url(stored[0])] = source_id
            self._texts.setdefault(source_id, []).append(Stored(*stored))

    def add(self, stored: Stored) -> int:
        with journal().transaction():  # It is also the lock between the run's agents.
            source_id = self._ids.setdefault(canonical_url(stored.url), len(self._ids) + 1)
            texts = self._texts.setdefault(source_id, [])
            if all(known.digest != stored.digest for known in texts):
                journal().execute(
                    "INSERT INTO sources VALUES (?, ?, ?, ?, ?)",
                    [self._run_id, source_id, stored.digest, stored.url, stored.title],
                )
                texts.append(stored)
            return source_id

    def id_of(self, url: str) -> int | None:
        return self._ids.get(canonical_url(url))

    def url_of(self, source_id: int) -> str:
        return self._texts[source_id][0].url

    def heading(self, source_id: int) -> str:
        return heading(source_id, self._texts[source_id][0])

    def __getitem__(self, source_id: int) -> Document:
        return self._load(tuple(self._texts[source_id]))

    def __contains__(self, source_id: object) -> bool:
        return source_id in self._texts

    def __iter__(self) -> Iterator[int]:
        return iter(list(self._texts))

    def __len__(self) -> int:
        return len(self._texts)

    @staticmethod
    def _joined(parts: tuple[Stored, ...]) -> Document:
        texts = sorted((saved_page(part.digest) for part in parts), key=len, reverse=True)
        text = "\n\n".join([texts[0], *(other for other in texts[1:] if other not in texts[0])])
        return Document(url=parts[0].url, title=parts[0].title, text=text)


def heading(source_id: int, stored: Stored) -> str:
    """How a model sees a source."""
    title = escape_markers(" ".join(stored.title.split())[:TITLE_CHARS])
    url = stored.url if len(stored.url) <= URL_CHARS else f"{stored.url[:URL_CHARS]}…"
    return f"[{source_id}] {title} ({' '.join(url.split())})" + (f", {stored.date[:10]}" if stored.date else "")
