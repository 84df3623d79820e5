"""The index on disk, kept in step with the files.

`files.json` says what is indexed of each file. A file's record is blanked before the index changes and written after,
so whatever a crash interrupts is done again. `summary.json` exists only while the index is complete.
"""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import tantivy
from filelock import FileLock

from spadework.corpus.files import escape, read_documents
from spadework.corpus.mentions import page_name
from spadework.documents import Document
from spadework.errors import CallError, InputError
from spadework.settings import home
from spadework.text.terms import terms

FORMAT = 3  # Raise this when the schema, the terms or the parsing of files changes.
_WRITER_BYTES = 128_000_000
_SITE = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/@]*@)?([^/:?#]*)(?::\d+)?([^?#]*)")


@dataclass(frozen=True)
class Summary:
    listing: str
    fingerprint: str
    documents: int
    skipped: list[str]


class FileRecord(NamedTuple):
    stamp: str = ""
    digest: str = ""
    documents: int = 0
    problem: str = ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def listing_digest(stamps: dict[str, str]) -> str:
    return digest("\0".join([*stamps, *stamps.values()]))


def site(url: str) -> str:
    """Host and path, as domain filters see them."""
    found = _SITE.match(url.lower())
    return (found[1] + found[2]).rstrip("/") if found else ""


def open_index(root: Path, stamps: dict[str, str]) -> tuple[tantivy.Searcher, Summary]:
    """A snapshot of the index, brought up to date first. Later updates do not disturb it."""
    folder = home() / "corpora" / f"{digest(str(root))[:24]}-{FORMAT}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return _open(folder, root, stamps)
        except ValueError:  # A damaged index holds nothing that the files do not.
            shutil.rmtree(folder)
            return _open(folder, root, stamps)


def _open(folder: Path, root: Path, stamps: dict[str, str]) -> tuple[tantivy.Searcher, Summary]:
    store = folder / "index"
    if not (store / "meta.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        store.mkdir(parents=True)
    index = tantivy.Index(schema(), str(store))
    index.config_reader("manual")
    saved = _load(folder / "summary.json")
    if saved.get("listing") == listing_digest(stamps):
        with suppress(OSError):
            os.utime(folder)  # `prune` drops indexes that have not been used.
        return index.searcher(), Summary(**saved)
    (folder / "summary.json").unlink(missing_ok=True)
    summary = _summarise(_update(index, folder / "files.json", root, stamps), stamps)
    _save(folder / "summary.json", summary)
    index.reload()
    return index.searcher(), summary


def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in ("title", "text"):
        builder.add_text_field(field, tokenizer_name="whitespace")
    for field in ("file", "url", "site", "name"):
        builder.add_text_field(field, stored=field == "name", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("document", stored=True)
    builder.add_text_field("position", stored=True, tokenizer_name="raw", index_option="basic")
    return builder.build()


def _update(index: tantivy.Index, path: Path, root: Path, stamps: dict[str, str]) -> dict[str, FileRecord]:
    records = {name: FileRecord(*record) for name, record in _load(path).items()}
    names = {escape(name): name for name in sorted(stamps)}
    stale = [key for key in records if key not in names or records[key].stamp != stamps[names[key]]]
    fresh = [key for key in names if key not in records]
    _save(path, {key: list(r) for key, r in (records | dict.fromkeys(stale + fresh, FileRecord())).items()})
    writer = index.writer(_WRITER_BYTES, num_threads=1)
    try:
        if not records:
            writer.delete_all_documents()
        for key in stale:
            writer.delete_documents_by_term("file", key)
            del records[key]
        for key, name in names.items():
            if key not in records:
                records[key] = _add_file(writer, root, name, stamps[name])
        writer.commit()
    finally:
        writer.wait_merging_threads()
    _save(path, {key: list(record) for key, record in records.items()})
    return records


def _add_file(writer: tantivy.IndexWriter, root: Path, name: str, stamp: str) -> FileRecord:
    content, count, key = hashlib.sha256(), 0, escape(name)
    try:
        for document in read_documents(root, name):
            if document.text.strip():
                stored = document.model_dump_json().encode()
                writer.add_document(_entry(document, stored, key, count))
                content.update(stored)
                count += 1
    except (InputError, CallError, OSError) as error:
        writer.delete_documents_by_term("file", key)
        return FileRecord(stamp, problem=_problem(error, root / name if root.is_dir() else root))
    return FileRecord(stamp, content.hexdigest(), count, "" if count else "holds no text")


def _problem(error: Exception, path: Path) -> str:
    message = (error.strerror or "cannot be read") if isinstance(error, OSError) else str(error)
    return message.replace(path.as_uri(), "it").replace(str(path), "it").encode(errors="replace").decode()


def _entry(document: Document, stored: bytes, file: str, position: int) -> tantivy.Document:
    entry = tantivy.Document()
    title = " ".join(terms(document.title))
    entry.add_text("title", title)
    entry.add_text("text", f"{title} {' '.join(terms(document.text))}")
    entry.add_text("file", file)
    entry.add_text("url", document.url)
    entry.add_text("site", site(document.url))
    entry.add_text("name", page_name(document.title))
    entry.add_text("position", f"{file} {position:012}")
    entry.add_bytes("document", stored)
    return entry


def _summarise(records: dict[str, FileRecord], stamps: dict[str, str]) -> Summary:
    return Summary(
        listing=listing_digest(stamps),
        fingerprint=digest("".join(sorted(record.digest for record in records.values() if record.documents))),
        documents=sum(record.documents for record in records.values()),
        skipped=sorted(f"{name}: {record.problem}" for name, record in records.items() if record.problem),
    )


def _load(path: Path) -> dict[str, Any]:
    return dict(orjson.loads(path.read_bytes())) if path.exists() else {}


def _save(path: Path, value: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(orjson.dumps(value))
    draft.replace(path)
