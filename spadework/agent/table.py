"""The table that a wide run delivers. Every row has a URL that the run retrieved, and excerpts found on that page."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from spadework.journal import journal
from spadework.keys import digest
from spadework.pages.urls import canonical_url
from spadework.retrieval.sources import Sources
from spadework.text.verbatim import find_quote

Row = dict[str, Any]
EVIDENCE = ("url", "excerpts")
CONFLICTS = "conflicts"
SHORTEST_EXCERPT = 4
MOST_REJECTIONS_SHOWN = 10


def deliver(run_id: str, agent: str, sources: Sources, rows: Sequence[object], key: Sequence[str]) -> dict[str, Any]:
    """Add the rows that hold up, and say what was wrong with the others."""
    rejected = []
    for position, row in enumerate(rows):
        try:
            checked = _checked(row, sources, key)
        except ValueError as error:
            rejected.append(f"row {position}: {error}")
        else:
            _store(run_id, agent, _identity(checked, key), checked)
    return {"rows_in_table": row_count(run_id), "rejected": len(rejected), "reasons": rejected[:MOST_REJECTIONS_SHOWN]}


def row_count(run_id: str) -> int:
    return int(journal().value("SELECT COUNT(*) FROM delivered WHERE run_id = ?", [run_id]))


def delivered_rows(run_id: str) -> list[Row]:
    """Each with the same columns: the agent's own, then the evidence."""
    stored = journal().execute("SELECT value FROM delivered WHERE run_id = ? ORDER BY position", [run_id])
    rows = [orjson.loads(value) for (value,) in stored]
    columns = sorted(
        dict.fromkeys(name for row in rows for name in row), key=lambda name: name in (*EVIDENCE, CONFLICTS)
    )
    return [{name: row.get(name) for name in columns} for row in rows]


def _checked(row: object, sources: Sources, key: Sequence[str]) -> Row:
    if not isinstance(row, Mapping):
        raise ValueError("it is not a dict")
    if missing := [name for name in key if row.get(name) in (None, "")]:
        raise ValueError(f"its key {missing[0]!r} is empty")
    if (source_id := sources.id_of(str(row.get("url")))) is None:
        raise ValueError("its `url` is not one that this run retrieved")
    page, given = sources[source_id], row.get("excerpts") or []
    excerpts = []
    for excerpt in given if isinstance(given, list) else [given]:
        for text in (page.text, page.title):
            if len(str(excerpt)) >= SHORTEST_EXCERPT and (span := find_quote(str(excerpt), text)):
                excerpts.append(text[span[0] : span[1]])
                break
    if not excerpts:
        raise ValueError("none of its `excerpts` is on that page, word for word")
    return {str(name): value for name, value in row.items()} | {
        "url": page.url,
        "excerpts": list(dict.fromkeys(excerpts)),
    }


def _identity(row: Row, key: Sequence[str]) -> str:
    names = key or sorted(row.keys() - {"excerpts"})
    return digest([canonical_url(row[name]) if name == "url" else _plain(row[name]) for name in names])


def _plain(value: object) -> str:
    return " ".join(str(value).casefold().split())


def _store(run_id: str, agent: str, identity: str, row: Row) -> None:
    """An agent may correct its own row. Where another agent disagrees, the first row stands and says so."""
    with journal().transaction() as database:
        earlier = database.execute(
            "SELECT agent, value FROM delivered WHERE run_id = ? AND key = ?", [run_id, identity]
        )
        if earlier and earlier[0][0] != agent:
            row = _merged(orjson.loads(earlier[0][1]), row)
        database.execute(
            "INSERT INTO delivered VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (run_id, key) DO UPDATE SET value = excluded.value",
            [run_id, identity, _next(run_id), agent, orjson.dumps(row).decode()],
        )


def _next(run_id: str) -> int:
    return int(journal().value("SELECT COALESCE(MAX(position), 0) + 1 FROM delivered WHERE run_id = ?", [run_id]))


def _merged(first: Row, other: Row) -> Row:
    same_page = first["url"] == other["url"]
    conflicts = list(first.get(CONFLICTS) or [])
    for name, value in other.items():
        if name in (*EVIDENCE, CONFLICTS) or value is None or _plain(first.get(name)) == _plain(value):
            continue
        if first.get(name) is None and same_page:
            first[name] = value
        else:
            conflicts.append(f"{name}: {value} ({other['url']})")
    if same_page:
        first["excerpts"] = list(dict.fromkeys(first["excerpts"] + other["excerpts"]))
    return first | ({CONFLICTS: list(dict.fromkeys(conflicts))} if conflicts else {})
