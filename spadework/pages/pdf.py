"""The text layer of a PDF."""

import re
import threading
import time
from contextlib import closing

import pypdfium2

from spadework import limits
from spadework.errors import CallError

_pdfium = threading.Lock()  # PDFium is not thread-safe, even across documents.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe](\r\n)?")
_SENTENCE_ENDS = tuple('.!?:"”。！？؟')
_FULL_LINE = 0.85


def read_pdf(content: bytes, url: str) -> tuple[str, str]:
    """The title and the text."""
    try:
        with _pdfium, closing(pypdfium2.PdfDocument(content)) as pdf:
            title, pages = _title(pdf), _pages(pdf, url)
    except pypdfium2.PdfiumError as error:
        raise CallError(f"{url} is unreadable: the PDF is damaged or needs a password") from error
    if not any(character.isalnum() for page in pages for character in page):
        raise CallError(f"{url} is unreadable: the PDF has no text layer, so it may be a scan")
    return title, "\n\n".join(map(_paragraphs, pages))


def _title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _pages(pdf: pypdfium2.PdfDocument, url: str) -> list[str]:
    deadline, room, pages = time.monotonic() + limits.PAGE_SECONDS, limits.PAGE_BYTES, []
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
            pages.append(layer.get_text_range())
        room -= len(pages[-1])
        if room < 0 or time.monotonic() > deadline:
            raise CallError(f"{url} is too long to read: stopped at page {index + 1:,} of {len(pdf):,}")
    return pages


def _paragraphs(page: str) -> str:
    """Join wrapped lines. A short line stays a line, as in a table, and ends a paragraph if it ends a sentence."""
    lines = [line.strip() for line in page.split("\r\n") if line.strip()]
    if not lines:
        return ""
    full = _FULL_LINE * sorted(map(len, lines))[len(lines) * 2 // 3]
    parts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.endswith(_SENTENCE_ENDS) and not following[:1].islower():
            parts.append(line + ("\n\n" if len(line) < full else "\n"))
        else:
            is_row = sum(map(str.isdigit, line)) > len(line) / 4
            parts.append(line + (" " if following[:1].islower() or (len(line) >= full and not is_row) else "\n"))
    return _LINE_END_HYPHEN.sub("", "".join(parts))
