"""The main text of an HTML page."""

import re
import threading
import unicodedata
import warnings
from itertools import pairwise

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, document_fromstring

from spadework.pages.tables import data_tables, is_content, table_lines

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # It tries an optional proxy library that we never use.
    import trafilatura

_trafilatura = threading.Lock()  # It shares lxml parsers between threads.
_ROW_END = "␞"  # Printable, so that it comes through extraction.
_THOROUGH_UP_TO_CHARS = 2_000_000
# lxml parses these, written out or as references, but then refuses to move the text that holds them.
_NOT_XML = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d)|x0*(?:[0-8bcef]|1[\da-f]|fff[ef])(?![\da-f]));?",
    re.I,
)
_SCRIPT_NOTICES = "//noscript[string-length(.) < 400][contains(translate(., 'JS', 'js'), 'javascript')]"
_SIGNED_DIGIT = re.compile(r"[-−–+]?\d")
_PUBLISHED = "//meta[@property='article:published_time' or @itemprop='datePublished']/@content"


def read_html(source: str) -> tuple[str, str, str | None]:
    """The title, the text, and the date of publication if the page states one."""
    parser = HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        tree = document_fromstring(_NOT_XML.sub(" ", source).encode(), parser)
    except etree.ParserError:
        return "", "", None
    title = tree.xpath("normalize-space(//title[not(ancestor::svg)])") or tree.xpath("normalize-space(//h1)")
    date = re.match(r"\d{4}-\d\d-\d\d", tree.xpath(f"normalize-space({_PUBLISHED})"))
    for notice in tree.xpath(_SCRIPT_NOTICES):
        notice.drop_tree()
    _mark_superscripts(tree)
    tables = _tables_to_paragraphs(tree)
    with _trafilatura:
        text = trafilatura.extract(tree, include_comments=False, fast=len(source) > _THOROUGH_UP_TO_CHARS) or ""
    lines = set(text.splitlines())  # Most tables are found here, without a search through all the text for each.
    text = "\n".join([text, *(table for table in tables if table not in lines and table not in text)])
    return str(title), _paragraphs(text), date[0] if date else None


def _mark_superscripts(tree: HtmlElement) -> None:
    """Or a power or a footnote would join the figure before it, and 10<sup>6</sup> read as 106."""
    for raised in tree.iter("sup"):
        previous = raised.getprevious()
        before = raised.getparent().text if previous is None else previous.tail or previous.text_content()
        if (before or "")[-1:].isdigit() and _SIGNED_DIGIT.match(raised.text_content()):
            raised.text = f"^{raised.text or ''}"


def _tables_to_paragraphs(tree: HtmlElement) -> list[str]:
    """Trafilatura drops tables that are full of links, and flattens those on short pages, but keeps a paragraph whole.

    Returns the tables that belong in the text even if it passes them over.
    """
    wanted = []
    for table in data_tables(tree):
        paragraph = tree.makeelement("p")
        paragraph.text = unicodedata.normalize("NFC", _ROW_END.join(["", *table_lines(table), ""]))
        paragraph.tail = table.tail
        if is_content(table):
            wanted.append(paragraph.text)
        for figure in list(table.iterancestors("figure")):  # It drops figures too, and blogs put tables in them.
            figure.tag = "div"
        table.getparent().replace(table, paragraph)
    return wanted


def _paragraphs(text: str) -> str:
    """Trafilatura gives a block a line. The lines of a list, a table or indented code stay together."""
    lines = [line for line in text.splitlines() if line.strip("|- ")]
    parts = []
    for line, following in pairwise([*lines, ""]):
        together = following.startswith(" ") or (following[:2] in ("- ", "| ") and line.lstrip()[:2] == following[:2])
        parts.append(line + ("\n" if together else "\n\n"))
    return "".join(parts).replace(_ROW_END, "\n")
