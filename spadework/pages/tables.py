"""HTML tables as text, one row a line."""

import re

from lxml.html import HtmlElement

_LAYOUT_CELL_CHARS = 1000
_MAX_SPAN = 50
_REPEATED_CHARS = 200
_BREAKS = ("br", "p", "div", "li", "dd", "dt", "h2", "h3", "h4", "h5", "h6", "del", "s", "strike")
_UNSEEN = ".//script | .//style | .//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_FURNITURE = re.compile(r"nav|menu|sidebar|footer|calendar|cookie|consent|comment|widget|modal", re.I)


def data_tables(tree: HtmlElement) -> list[HtmlElement]:
    """Tables that hold rows of facts, as against those that lay a page out."""
    tables = tree.xpath("//table[not(.//table | .//h1 | .//pre)][not(@role='presentation')][count(.//tr[*[2]]) > 1]")
    return [
        table
        for table in tables
        if _has_headings(table) or (not _mostly_links(table) and _longest_cell(table) < _LAYOUT_CELL_CHARS)
    ]


def is_content(table: HtmlElement) -> bool:
    """Whether a table has headings and stands outside the page's furniture."""
    for element in (table, *table.iterancestors()):
        if element.tag in ("body", "main", "article"):
            break
        names = " ".join(element.get(attribute, "") for attribute in ("class", "id", "role"))
        if element.tag in ("aside", "header", "template") or _FURNITURE.search(f"{element.tag} {names}"):
            return False
    return _has_headings(table)


def table_lines(table: HtmlElement) -> list[str]:
    """A cell that spans rows is repeated in each, so that a row can be quoted alone. This consumes the table."""
    for element in table.xpath(_UNSEEN):
        element.drop_tree()
    for element in table.iter(*_BREAKS):
        element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    lines = [_text(caption) for caption in table.iter("caption")]
    above: dict[int, tuple[str, int]] = {}
    for row in table.iter("tr"):
        cells = _cells(row, above)
        if any(cells):
            lines.append(" ".join(f"| {' | '.join(cells)} |".split()))
    return lines


def _cells(row: HtmlElement, above: dict[int, tuple[str, int]]) -> list[str]:
    """`above` holds, by column, the text that reaches down from earlier rows and for how many more."""
    cells = {column: text for column, (text, _) in above.items()}
    for column in cells:
        text, rows = above.pop(column)
        if rows > 1:
            above[column] = text, rows - 1
    column = 0
    for cell in row.iterchildren("td", "th"):
        text, rows = (_text(cell) or _pictured(cell)).replace("|", "\\|"), _span(cell, "rowspan")
        for _ in range(_span(cell, "colspan")):
            while column in cells:
                column += 1
            cells[column] = text
            if rows > 1 and column < _MAX_SPAN:
                above[column] = text[:_REPEATED_CHARS], rows - 1
            text = ""
    return [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: HtmlElement, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,4})", cell.get(attribute, ""))
    span = max(int(digits[1]), 1) if digits else 1
    return min(span, _MAX_SPAN) if attribute == "colspan" else span


def _text(element: HtmlElement) -> str:
    return _one_line(element.text_content())


def _pictured(cell: HtmlElement) -> str:
    """Comparison tables say yes and no with icons."""
    return _one_line(" ".join(image.get("alt", "") for image in cell.iter("img")))


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _has_headings(table: HtmlElement) -> bool:
    return bool(table.xpath("boolean(.//th | thead | caption)"))


def _mostly_links(table: HtmlElement) -> bool:
    return sum(len(_text(link)) for link in table.iter("a")) > 0.8 * len(_text(table))


def _longest_cell(table: HtmlElement) -> int:
    return max((len(_text(cell)) for cell in table.iter("td")), default=0)
