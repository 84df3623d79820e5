"""A folder or a JSON Lines file, open for searching."""

import os
import threading
import time
from pathlib import Path
from urllib.parse import unquote

import tantivy
from cachetools import LRUCache

from spadework.corpus.files import SCHEME, escape, list_files
from spadework.corpus.index import Summary, listing_digest, open_index, schema
from spadework.corpus.search import Search
from spadework.documents import Document, Query
from spadework.errors import InputError, StorageError
from spadework.settings import home

_SLOW_LISTING_FILES = 5000
_RELIST_AFTER_S = 2.0

_opened: LRUCache[tuple[Path, Path], "Corpus"] = LRUCache(8)
_opening = threading.Lock()


class Corpus:
    """A snapshot, safe to share between threads. Open it again to see changes to the files."""

    def __init__(self, searcher: tantivy.Searcher, summary: Summary) -> None:
        self._searcher = searcher
        self._listing = summary.listing
        self._trusted_until = 0.0
        self.fingerprint = summary.fingerprint
        self.skipped = summary.skipped

    @property
    def skipped_note(self) -> str | None:
        if not self.skipped:
            return None
        return f"Corpus files that could not be read: {len(self.skipped)}, such as {self.skipped[0]}"

    @classmethod
    def open(cls, path: Path) -> "Corpus":
        """Indexes whatever is new or changed."""
        root = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's own versions can raise)
        with _opening:
            corpus = _opened.get((home(), root))
            if corpus is not None and time.monotonic() < corpus._trusted_until:
                return corpus
            stamps = _list(path, root)
            if corpus is None or corpus._listing != listing_digest(stamps):
                corpus = _opened[home(), root] = cls(*_index(path, root, stamps))
            if len(stamps) > _SLOW_LISTING_FILES:  # Otherwise a job would spend its time listing the folder.
                corpus._trusted_until = time.monotonic() + _RELIST_AFTER_S
            return corpus

    def search(self, query: Query) -> list[Document]:
        """Whole documents, best first, each URL once."""
        found: dict[str, Document] = {}
        for hit in Search(self._searcher, query).ranked():
            if hit.url not in found:
                found[hit.url] = hit if self._searcher.doc_freq("url", hit.url) == 1 else self.get(hit.url) or hit
            if len(found) == query.limit:
                break
        return list(found.values())

    def get(self, url: str) -> Document | None:
        """Entries that share a URL are parts of one page, and come back joined."""
        url = url.encode(errors="replace").decode()
        parts = self._entries(url)
        if not parts and url.startswith(SCHEME):
            parts = self._entries(escape(unquote(url)))
        if not parts:
            return None
        texts = (p.text if p.title in ("", parts[0].title) else f"## {p.title}\n\n{p.text}" for p in parts)
        return parts[0].model_copy(update={"text": "\n\n".join(dict.fromkeys(texts))})

    def _entries(self, url: str) -> list[Document]:
        query = tantivy.Query.term_query(schema(), "url", url, index_option="basic")
        hits = self._searcher.search(query, self._searcher.doc_freq("url", url) + 1).hits
        entries = sorted((self._searcher.doc(address) for _, address in hits), key=lambda entry: entry["position"])
        return [Document.model_validate_json(entry["document"][0]) for entry in entries]


def _list(path: Path, root: Path) -> dict[str, str]:
    try:
        stamps = list_files(root)
    except OSError as error:
        raise InputError(f"Cannot read the corpus {path}: {error.strerror}") from error
    if not (root.is_dir() or root.is_file()):
        raise InputError(f"The corpus {path} is neither a folder nor a regular file")
    return stamps


def _index(path: Path, root: Path, stamps: dict[str, str]) -> tuple[tantivy.Searcher, Summary]:
    try:
        searcher, summary = open_index(root, stamps)
    except (OSError, ValueError) as error:
        raise StorageError(f"Cannot write the index of {path} under {home()}: {error}") from error
    if not summary.documents:
        cause = summary.skipped[0].removeprefix(f"{root.name}: ") if summary.skipped else "the folder is empty"
        raise InputError(f"Cannot use the corpus {path}: {cause}")
    return searcher, summary
