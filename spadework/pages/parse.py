"""Bytes to a document: HTML, PDF, plain text or JSON."""

import re
from pathlib import Path
from urllib.parse import unquote

from spadework import limits
from spadework.documents import Document
from spadework.errors import CallError
from spadework.pages.records import read_json

_PDF_START = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-\d")
_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b", re.I | re.S)
_TAG = re.compile(r"<[a-z][^<>]{0,2000}>", re.I)
_CONTROLS = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SAMPLE_CHARS = 8192
_CHARS_PER_STRAY_BYTE = 500
_FILE_TYPES = dict.fromkeys((".md", ".markdown", ".json"), "text/plain; charset=utf-8")
"""These quote HTML, whose meta tag must not be taken for their own."""


def parse(content: bytes, url: str, content_type: str | None = None) -> Document:
    """Read a page. The bytes count for more than the content type, which servers often get wrong."""
    name = unquote(re.split("[?#]", url)[0].rstrip("/").rpartition("/")[2])
    if _PDF_START.match(content) or ("pdf" in (content_type or "") and b"%PDF-" in content[:1024]):
        from spadework.pages.pdf import read_pdf

        (title, text), date = read_pdf(content, url), None
    else:
        title, text, date = _read_text(content, url, name, content_type)
    if not (text := clean_text(text)):
        raise CallError(f"{url} is unreadable: it has no text")
    return Document(url=url, title=" ".join(clean_text(title or name).split())[:300], text=text, date=date)


def parse_file(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(limits.PAGE_BYTES + 1)
    except OSError as error:
        raise CallError(f"Cannot read {path}: {error.strerror}") from error
    if len(content) > limits.PAGE_BYTES:
        raise CallError(f"{path} is larger than {limits.PAGE_BYTES:,} bytes")
    return parse(content, path.resolve().as_uri(), _FILE_TYPES.get(path.suffix.lower()))


def clean_text(text: str) -> str:
    """Valid Unicode with no control characters, and at most one blank line in a row."""
    lines = _CONTROLS.sub("", text).splitlines()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()


def _read_text(content: bytes, url: str, name: str, content_type: str | None) -> tuple[str, str, str | None]:
    from w3lib.encoding import html_to_unicode

    encoding, source = html_to_unicode(content_type, content, url=url)
    sample = source[:_SAMPLE_CHARS]
    if len(_BINARY.findall(sample)) > 2 + len(sample) // 50:
        raise CallError(f"{url} is unreadable: it is not HTML, PDF, JSON or text")
    if _is_html(source, name, content_type):
        from spadework.pages.html import read_html

        try:
            title, text, date = read_html(source)
        except RecursionError as error:
            raise CallError(f"{url} is unreadable: its markup is nested too deeply") from error
    else:
        heading = re.match(r"\s*# +(.+)", source)
        records = read_json(source) if re.match(r"\s*[\[{]", source) else None
        title, text, date = heading[1] if heading else "", records or source, None
    if text.count("\ufffd") - content.count("\ufffd".encode()) > len(text) // _CHARS_PER_STRAY_BYTE:
        raise CallError(f"{url} is unreadable: it is not valid {encoding} text; it needs saving as UTF-8")
    return title, text, date


def _is_html(source: str, name: str, content_type: str | None) -> bool:
    if re.match(r'\s*(\{\s*"|\[\s*[\[{"])', source):  # JSON is often served as HTML, and may hold some.
        return False
    labelled = "html" in content_type.lower() if content_type else name.lower().endswith((".html", ".htm", ".xhtml"))
    return bool(_HTML_START.match(source[:_SAMPLE_CHARS]) or (labelled and _TAG.search(source)))
