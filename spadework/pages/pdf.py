"""The text layer of a PDF."""

import re
import threading
import time
from contextlib import closing
from itertools import pairwise

import pypdfium2

from spadework import limits
from spadework.errors import CallError

_pdfium = threading.Lock()  # PDFium is not thread-safe, even across documents.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe](\r\n)?")
_SENTENCE_ENDS = tuple('.!?:"”。！？؟')
_NO_SPACE_AFTER = re.compile("(\\S[-–/]|[\u3001-\u9fff，])$")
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
    text = "".join(line + _gap(line, following, full) for line, following in pairwise([*lines, ""]))
    return _LINE_END_HYPHEN.sub("", text)


def _gap(line: str, following: str, full: float) -> str:
    runs_on = following[:1].islower()
    if line.endswith(_SENTENCE_ENDS) and not runs_on:
        return "\n\n" if len(line) < full else "\n"
    if len(line) < full * (0.6 if runs_on else 1):
        return "\n"
    words = line.split()
    is_row = sum(not word[0].isalpha() or word[0].isupper() for word in words) > 0.75 * len(words)
    if is_row and not runs_on:
        return "\n"
    return "" if _NO_SPACE_AFTER.search(line[-2:]) else " "
