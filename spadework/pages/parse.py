"""Bytes to a document: HTML, PDF, plain text or JSON."""

import re
from pathlib import Path
from urllib.parse import unquote

from spadework import limits
from spadework.documents import Document
from spadework.errors import CallError

_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b", re.I | re.S)
_TAG = re.compile(r"<[a-z][^<>]*>", re.I)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_SAMPLE_CHARS = 8192


def parse(content: bytes, url: str, content_type: str | None = None) -> Document:
    """Read a page. The bytes count for more than the content type, which servers often get wrong."""
    date = None
    name = unquote(re.split("[?#]", url)[0].rstrip("/").rpartition("/")[2])
    if re.match(rb"(\xef\xbb\xbf)?\s*%PDF-", content) or ("pdf" in (content_type or "") and b"%PDF-" in content[:1024]):
        from spadework.pages.pdf import read_pdf

        title, text = read_pdf(content, url)
    else:
        source = _decode(content, url, content_type)
        if _is_html(source, name, content_type):
            from spadework.pages.html import read_html

            title, text, date = read_html(clean_text(source))
        else:
            heading = re.match(r"\s*# +(.+)", source)
            title, text = heading[1] if heading else "", source
    if not (text := clean_text(text)):
        raise CallError(f"{url} is unreadable: it has no text")
    return Document(url=url, title=" ".join(clean_text(title or name).split()), text=text, date=date)


def parse_file(path: Path) -> Document:
    try:
        if path.stat().st_size > limits.PAGE_BYTES:
            raise CallError(f"{path} is larger than {limits.PAGE_BYTES:,} bytes")
        content = path.read_bytes()
    except OSError as error:
        raise CallError(f"Cannot read {path}: {error.strerror}") from error
    return parse(content, path.resolve().as_uri())


def clean_text(text: str) -> str:
    """Valid Unicode with no control characters, and at most one blank line in a row."""
    lines = _CONTROLS.sub("", text).splitlines()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()


def _decode(content: bytes, url: str, content_type: str | None) -> str:
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, content)[1]


def _is_html(source: str, name: str, content_type: str | None) -> bool:
    labelled = "html" in content_type.lower() if content_type else name.lower().endswith((".html", ".htm", ".xhtml"))
    return bool(_HTML_START.match(source[:_SAMPLE_CHARS]) or (labelled and _TAG.search(source)))
