"""Which files a corpus holds, and the documents in each."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import orjson

from spadework.documents import Document
from spadework.errors import InputError
from spadework.pages.parse import clean_text, parse_file
from spadework.settings import TEXT_ENCODING, home

SCHEME = "corpus://"
_PAGES = {".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".html", ".htm", ".xhtml", ".pdf"}
_LINES = {".jsonl", ".ndjson"}
_UNSAFE_IN_URL = re.compile(r"[\s%#?()<>\[\]\"\\\x00-\x1f\udc80-\udcff]")


def list_files(root: Path) -> dict[str, str]:
    """Each file's path below the root, with a stamp that changes when the file does."""
    if not root.is_dir():
        return {root.name: _stamp(root.stat())}
    stamps: dict[str, str] = {}
    folders, own_state = [(str(root), "")], str(home())
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            if not prefix:
                raise
            stamps[prefix] = "unreadable"
            continue
        for entry in entries:
            if entry.name[0] == "." or (entry.is_symlink() and not _is_visible_inside(Path(entry), root)):
                continue
            if entry.is_file():
                stamps[prefix + entry.name] = _entry_stamp(entry)
            elif entry.is_dir(follow_symlinks=False) and entry.path != own_state:
                folders.append((entry.path, f"{prefix}{entry.name}/"))
    return stamps


def _is_visible_inside(link: Path, root: Path) -> bool:
    target = Path(os.path.realpath(link))
    inside = target.is_relative_to(root) and not any(part[0] == "." for part in target.relative_to(root).parts)
    return inside and target.exists()


def _entry_stamp(entry: os.DirEntry[str]) -> str:
    try:
        return _stamp(entry.stat())
    except OSError:
        return "unreadable"


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def escape(name: str) -> str:
    """A file's name as it stands in a URL. Letters of any script stay readable."""
    return _UNSAFE_IN_URL.sub(lambda found: quote(os.fsencode(found[0])), name)


def read_documents(root: Path, name: str) -> Iterator[Document]:
    """Raises InputError, CallError or OSError for a file that cannot be read."""
    path = root / name if root.is_dir() else root
    if path.suffix.lower() in _PAGES:
        yield parse_file(path).model_copy(update={"url": SCHEME + escape(name)})
    elif path.suffix.lower() in _LINES or (path == root and path.suffix.lower() in ("", ".json")):
        yield from _read_lines(path, SCHEME + escape(name))
    else:
        raise InputError(
            "not a readable folder" if name.endswith("/") else "not Markdown, text, HTML, PDF or JSON Lines"
        )


def _read_lines(path: Path, base_url: str) -> Iterator[Document]:
    # Bad bytes are kept as surrogates, so that the parser refuses them on the line where they stand.
    with path.open(encoding=TEXT_ENCODING, errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield _document(orjson.loads(line), f"{base_url}/{number}")
                except orjson.JSONDecodeError as error:
                    raise InputError(f"line {number} is not one JSON object in UTF-8 ({error.msg})") from error
                except ValueError as error:
                    raise InputError(f"line {number} {error}") from error


def _document(row: object, default_url: str) -> Document:
    if not isinstance(row, dict):
        raise ValueError("is not a JSON object; write one object on each line")
    if not isinstance(row.get("text"), str):
        raise ValueError("needs a `text` field that is a string")
    title, url, date = row.get("title"), row.get("url"), row.get("date")
    if not isinstance(url, str | None):
        raise ValueError("has a `url` that is not a string")
    if isinstance(title, list | dict):
        raise ValueError("has a `title` that is not a string")
    return Document(
        url=(url or "").strip() or default_url,
        title="" if title is None else " ".join(clean_text(str(title)).split()),
        text=clean_text(row["text"]),
        date=date if isinstance(date, str) else None,
    )
