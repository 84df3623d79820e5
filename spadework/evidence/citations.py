"""Check an answer's citations against the sources that the run retrieved."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from spadework.documents import Document
from spadework.evidence.markers import BARE_URL, MARKER, Reference, Resolver, escape_markers, trim_url
from spadework.evidence.support import Source, judge
from spadework.text.sentences import split_sentences
from spadework.text.verbatim import find_quote

__all__ = ["CheckedAnswer", "Citation", "check_answer", "escape_markers"]

_LIST_WORDS = (
    "sources?|references?|citations?|quellen?|fuentes?|fontes?|источники|πηγές|المصادر|来源|参考资料|参考文献|出典"
)
_LIST_HEADING = re.compile(rf"[#*_ ]*(?:{_LIST_WORDS})(?: used| cited)?[*_ ]*(?:[:：][*_ ]*(?P<rest>.*))?", re.I)
_DEFINITION = re.compile(r"\s*\[\^?\d+\](?::|.{0,300}\(https?://\S+\)\s*$| https?://\S+\s*$)")
_BULLET = re.compile(r"\s*(?:(?:[-*+•>]|#{1,6}|\d{1,2}[.)])\s+)*")
_OWN_NUMBER = re.compile(r"[\s*-]*\[?\^?(\d{1,4})[\].)]")
_LAST_MARKER = re.compile(r" ?\[(\d{1,6})\]\s*\Z")
_INLINE_LABEL = re.compile(rf"(?<=[.!?]) [*_]{{0,2}}(?:{_LIST_WORDS}):[*_]{{0,2}}\Z", re.I)
_BETWEEN_MARKERS = re.compile(r"[ ,;，、]*")


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: int
    url: str
    title: str
    quote: str
    """Verbatim from the source."""
    verified: bool
    field: str | None = None
    claim: str = ""
    """The citing sentence, or the field's value."""


@dataclass(frozen=True, slots=True)
class CheckedAnswer:
    text: str
    citations: list[Citation]
    removed: list[str]
    """The markers and URLs that cited something not retrieved."""


@dataclass(slots=True)
class _Line:
    """A line with its markers lifted out: `marks` holds the ids cited at each offset of `text`."""

    text: str
    marks: dict[int, list[int]]
    copied: str = ""
    """The source's own words, if the line is nothing else."""


def check_answer(answer: str, sources: Mapping[int, Document], *, question: str = "") -> CheckedAnswer:
    """Write every citation as [3], remove those of anything not retrieved, and check the rest."""
    resolver = Resolver(sources, question)
    body, listing = _split_off_list(answer.strip().splitlines(), sources)
    listed = [reference for entry in listing for reference in resolver.references(entry)]
    resolver.renumbered = _own_numbers(listing, resolver)
    removed: list[str] = []
    lines = list(_parse(body, resolver, removed))
    removed += (item for reference in listed for item in reference.removed if not _is_renumbered(item, resolver))
    if listed and not any(line.marks for line in lines):
        ids = [resolver.renumbered.get(number, number) for reference in listed for number in reference.ids]
        lines[-1].marks = {len(lines[-1].text): ids}
    text = "\n".join(map(_render, lines)).strip()
    return CheckedAnswer(text, _citations(lines, sources, question), list(dict.fromkeys(removed)))


def _split_off_list(lines: list[str], sources: Mapping[int, Document]) -> tuple[list[str], list[str]]:
    """The answer, and the list of sources that ends it, if any. Prose after a heading "Sources" is no such list."""
    cut = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        line = lines[index]
        if heading := _LIST_HEADING.fullmatch(line):
            rest = heading["rest"] or ""
            if (_is_entry(rest) or (not rest and index < len(lines) - 1)) and not _copied(line, sources):
                cut = index
            break
        if line.strip() and not _is_entry(line):
            break
        if _DEFINITION.match(line) and not "".join(lines[index + 1 : cut]).strip():
            cut = index
    return "\n".join(lines[:cut]).rstrip().splitlines(), lines[cut:]


def _is_entry(line: str) -> bool:
    text = line[_prefix(line) :]
    return bool(MARKER.match(text) or BARE_URL.search(text) or (text != line.lstrip() and MARKER.search(text)))


def _prefix(line: str) -> int:
    bullet = _BULLET.match(line)
    return bullet.end() if bullet else 0


def _own_numbers(listing: list[str], resolver: Resolver) -> dict[int, int]:
    numbers = {}
    for entry in listing:
        own, urls = _OWN_NUMBER.match(entry), BARE_URL.findall(entry)
        if own and urls and (number := resolver.id_of(trim_url(urls[-1]))) is not None:
            is_ordinal = "]" not in own[0]
            if not (is_ordinal and int(own[1]) in resolver.sources):
                numbers[int(own[1])] = number
    return numbers


def _is_renumbered(item: str, resolver: Resolver) -> bool:
    return any(item == f"[{number}]" for number in resolver.renumbered)


def _parse(lines: list[str], resolver: Resolver, removed: list[str]) -> Iterator[_Line]:
    in_code = False
    for line in lines:
        is_fence = line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2
        if not (in_code or resolver.renumbered) and (copied := _copied(line, resolver.sources)):
            yield copied
        elif in_code or is_fence:
            in_code ^= is_fence
            yield _Line(line, {})
        else:
            references = list(resolver.references(line))
            removed += (item for reference in references for item in reference.removed)
            yield _lift(line, references)


def _copied(line: str, sources: Mapping[int, Document]) -> _Line | None:
    """A line copied from the source that it cites, in which footnotes and links are the page's and not the model's."""
    marker = _LAST_MARKER.search(line)
    if marker is None or int(marker[1]) not in sources:
        return None
    words = line[_prefix(line) : marker.start()].strip()
    is_plain = not (MARKER.search(words) or BARE_URL.search(words) or "](" in words) and len(words.split()) < 5
    if is_plain or not any(map(str.isalpha, words)) or not find_quote(words, sources[int(marker[1])].text):
        return None
    text = escape_markers(line[: marker.start()].rstrip())
    return _Line(text, {len(text): [int(marker[1])]}, words)


def _lift(line: str, references: list[Reference]) -> _Line:
    text, end = "", 0
    marks: dict[int, list[int]] = {}
    for reference in references:
        gap = line[end : reference.start]
        if reference.keep:
            text += gap + reference.keep
        elif not (end and _BETWEEN_MARKERS.fullmatch(gap)):
            text += _INLINE_LABEL.sub("", gap.rstrip())
        end = reference.end
        if text[-1:] + line[end : end + 1] in ("()", "[]"):
            inside = marks.pop(len(text), [])
            text, end = text[:-1].rstrip(), end + 1
            marks.setdefault(len(text), []).extend(inside)
        marks.setdefault(len(text), []).extend(reference.ids)
    return _Line(text + line[end:], {offset: ids for offset, ids in marks.items() if ids})


def _render(line: _Line) -> str:
    parts, end = [], 0
    for offset, ids in line.marks.items():
        parts += [line.text[end:offset], " " if offset else "", *(f"[{number}]" for number in dict.fromkeys(ids))]
        end = offset
    return "".join([*parts, line.text[end:]])


def _claims(lines: list[_Line]) -> list[tuple[str, list[int]]]:
    """Each sentence and the ids that it cites. A marker belongs to the last sentence that began before it."""
    claims: list[tuple[str, list[int]]] = []
    for line in lines:
        prefix = _prefix(line.text)
        text = line.text[prefix:]
        spans = split_sentences(text) if any(map(str.isalnum, text)) and not line.copied else []
        first = len(claims)
        claims += [(line.copied, [])] if line.copied else [(_plain(text[start:end]), []) for start, end in spans]
        starts = [start + prefix for start, _ in spans] or [0]
        for offset, ids in line.marks.items():
            if not claims:
                claims.append(("", []))
            claims[min(first + max(bisect_left(starts, offset) - 1, 0), len(claims) - 1)][1].extend(ids)
    return claims


def _plain(sentence: str) -> str:
    return re.sub(r"\*\*|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)", "", sentence).strip()


def _citations(lines: list[_Line], documents: Mapping[int, Document], question: str) -> list[Citation]:
    claims = dict.fromkeys((claim, tuple(dict.fromkeys(ids))) for claim, ids in _claims(lines) if ids)
    sources = {number: Source(documents[number]) for _, ids in claims for number in ids}
    citations = []
    for claim, ids in claims:
        for number, support in zip(ids, judge(claim, [sources[number] for number in ids], question), strict=True):
            page = documents[number]
            citations.append(
                Citation(
                    id=number,
                    url=page.url,
                    title=page.title,
                    quote=support.quote,
                    verified=support.verified,
                    claim=claim,
                )
            )
    return list(dict.fromkeys(citations))
