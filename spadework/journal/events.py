"""What happened in a run, in order. Live progress, `show` and the ledger all read these."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import orjson

from spadework.journal.database import journal, next_seq
from spadework.keys import digest


class EventType(StrEnum):
    TURN = "turn"
    """A model turn. `context_tokens`, `cut_off`, `final`, and `spent_usd` for the run so far."""
    TOOL_STARTED = "tool_started"
    """`tool`, and `items`: its queries, URLs or other subjects."""
    TOOL_FINISHED = "tool_finished"
    """`tool`, `items`, `errors`, `may_pass`, and `shown`: the key of a saved list of the passages the model saw."""
    TOOL_REFUSED = "tool_refused"
    """`tool`, and `reason`: unknown, malformed, repeated or excess."""
    EXTRACTION = "extraction"
    """`url`, `page_tokens`, `kept_tokens`."""
    COMPACTION = "compaction"
    """`overflow`: whether the provider refused the prompt."""
    SKILL_LOADED = "skill_loaded"
    """`skill`."""
    AGENT_FINISHED = "agent_finished"
    """`stop_reason` or `error`."""


@dataclass(frozen=True, slots=True)
class Event:
    seq: int
    agent: str
    step: int
    type: EventType
    data: dict[str, Any]
    at: float


def record_event(run_id: str, agent: str, step: int, type: EventType, position: object = None, **data: object) -> bool:
    """False if a resumed run has recorded it before. `position` tells apart a step's events of one type."""
    key = digest(run_id, agent, step, type, position)[:32]
    with journal().transaction() as database:
        return bool(
            database.execute(
                f"INSERT INTO events VALUES ({next_seq('events')}, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (key) DO NOTHING RETURNING seq",
                [key, run_id, agent, step, type.value, orjson.dumps(data).decode(), time.time()],
            )
        )


def events_of(run_id: str, after_seq: int = 0) -> list[Event]:
    rows = journal().execute(
        "SELECT seq, agent, step, type, data, at FROM events WHERE run_id = ? AND seq > ? ORDER BY seq",
        [run_id, after_seq],
    )
    return [
        Event(seq, agent, step, EventType(type), orjson.loads(data), at) for seq, agent, step, type, data, at in rows
    ]
