"""Responses in the journal. A response is a run, and what the server remembers of the request for it."""

import time
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from spadework.agent.answer import Answer
from spadework.agent.turn import StopReason
from spadework.journal import journal
from spadework.journal.runs import RESUME_WITHIN_S, RunRecord, RunStatus, get_run
from spadework.server.errors import ApiError

PREFIX = "resp_"
RETRY_WITHIN_S = 20 * 60
"""From a run's end. The SDK waits 15 minutes for a reply before it asks again."""


class Details(BaseModel):
    background: bool
    store: bool
    previous_response_id: str | None
    metadata: dict[str, str]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Attempt:
    """One sending of a request."""

    fingerprint: str
    idempotency_key: str | None
    number: int
    """0 for the first, by the client's own count."""


@dataclass(frozen=True)
class Response:
    run: RunRecord
    details: Details

    @property
    def id(self) -> str:
        return PREFIX + self.run.run_id

    @property
    def is_over(self) -> bool:
        return self.run.status not in (RunStatus.RUNNING, RunStatus.INTERRUPTED)

    @cached_property
    def answer(self) -> Answer | None:
        return Answer.model_validate_json(self.run.result) if self.run.result else None

    @property
    def status(self) -> str:
        if not self.is_over:
            return "in_progress" if self.run.status == RunStatus.RUNNING else "queued"
        return "incomplete" if self.run.stop_reason == StopReason.MAX_OUTPUT_TOKENS else self.run.status


def add_response(run_id: str, attempt: Attempt, details: Details) -> None:
    journal().execute(
        "INSERT INTO responses (run_id, fingerprint, idempotency_key, attempt, background, details, asked_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            *(run_id, attempt.fingerprint, attempt.idempotency_key, attempt.number),
            *(int(details.background), details.model_dump_json(), time.time()),
        ],
    )


def response_of(run_id: str) -> Response:
    details, run = journal().value("SELECT details FROM responses WHERE run_id = ?", [run_id]), get_run(run_id)
    if not (details and run):
        raise _not_found(PREFIX + run_id)
    if not run.request or (run.status == RunStatus.COMPLETED and not run.result):
        raise ApiError(f"The response {PREFIX}{run_id} has been pruned", status=404)
    return Response(run, Details.model_validate_json(details))


def stored_response(response_id: str) -> Response:
    """The response that a client means by an id."""
    if response_id.startswith(PREFIX) and (found := response_of(response_id.removeprefix(PREFIX))).details.store:
        return found
    raise _not_found(response_id)


def run_with_key(attempt: Attempt) -> str | None:
    rows = journal().execute(
        "SELECT run_id, fingerprint FROM responses WHERE idempotency_key = ?", [attempt.idempotency_key]
    )
    if rows and rows[0][1] != attempt.fingerprint:
        raise ApiError("This Idempotency-Key was used for another request", param="Idempotency-Key")
    return str(rows[0][0]) if rows else None


def earlier_attempts(attempt: Attempt) -> list[tuple[str, int, int]]:
    """Recent equal requests that this could be a retry of, newest first: their run, attempt and delivery."""
    now = time.time()
    return journal().execute(
        "SELECT run_id, attempt, delivered FROM responses JOIN runs USING (run_id) "
        "WHERE fingerprint = ? AND attempt < ? AND idempotency_key IS NULL AND asked_at > ? "
        "AND (finished_at IS NULL OR finished_at > ?) ORDER BY asked_at DESC",
        [attempt.fingerprint, attempt.number, now - RESUME_WITHIN_S, now - RETRY_WITHIN_S],
    )


def update_response(run_id: str, **columns: float) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    journal().execute(f"UPDATE responses SET {assignments} WHERE run_id = ?", [*columns.values(), run_id])


def interrupted_in_background() -> list[str]:
    return _run_ids("status = 'interrupted' AND background = 1 ORDER BY started_at")


def being_cancelled() -> list[str]:
    return _run_ids("cancelling = 1 AND status IN ('running', 'interrupted')")


def _run_ids(condition: str) -> list[str]:
    return [
        row[0] for row in journal().execute(f"SELECT run_id FROM runs JOIN responses USING (run_id) WHERE {condition}")
    ]


def _not_found(response_id: str) -> ApiError:
    return ApiError(f"No stored response has the id {response_id[:100]}", status=404)
