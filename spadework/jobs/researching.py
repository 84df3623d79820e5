"""One row of bulk research: admit it under the job's cap, run it, and keep what came of it."""

import threading
import time
from collections.abc import Callable
from itertools import count

import orjson

from spadework.agent.answer import Answer, usage_of
from spadework.agent.turn import StopReason
from spadework.errors import (
    AccountError,
    CallError,
    InputError,
    OverBudget,
    SpadeworkError,
    StorageError,
    TransientError,
)
from spadework.jobs.checkpoints import Attempt, Checkpoint
from spadework.jobs.job import JobStop
from spadework.jobs.shift import Shift
from spadework.jobs.spec import Research
from spadework.journal import journal
from spadework.journal.events import EventType, events_of
from spadework.journal.runs import RunRecord, RunStatus, get_run
from spadework.keys import digest
from spadework.spending.budget import Account, hold, release, room_nanos, set_cap
from spadework.spending.money import to_nanos
from spadework.spending.recovery import recover

ADMISSION_POLL_S = 0.02
POLLS_PER_RECOVERY = 50


class Researcher:
    def __init__(self, shift: Shift, work: Research, ask: Callable[[str, str], Answer]) -> None:
        """`ask` takes a question and a run's id, and runs or resumes that request."""
        self._shift, self._job, self._work, self._ask = shift, shift.job, work, ask
        self._admitting = threading.Lock()

    def do(self, key: str) -> None:
        run_id, finished = self._run_for(key)
        try:
            if not (finished or self._research(key, run_id)):
                return
        except BaseException as error:
            # A row's own fault, even one that nobody foresaw, must not end the job.
            is_own = isinstance(error, Exception) and not isinstance(error, AccountError | InputError | StorageError)
            if not is_own or self._shift.control.reason:
                self._record(key, run_id, None)
                raise
            self._record(key, run_id, error)
            self._shift.row_over(error)
        else:
            self._shift.row_over()

    def _run_for(self, key: str) -> tuple[str, bool]:
        """A row's runs have ids that follow from it, so a half-done one is found again at any age."""
        for number in count():
            run_id = digest(self._job.job_id, key, number)[:16]
            record = get_run(run_id)
            if record is None or record.status != RunStatus.COMPLETED:
                return run_id, False
            if (found := self._finished(key, record)) and found.serves(self._job):
                found.save()  # The process died between the answer and its checkpoint.
                return run_id, True
            self._record(key, run_id, None)
        raise AssertionError("unreachable")

    def _finished(self, key: str, record: RunRecord) -> Checkpoint | None:
        if not (record.result and record.request):
            return None
        answer, work = Answer.model_validate_json(record.result), Research(plan=orjson.loads(record.request)["plan"])
        return None if _spoiled(answer) else self._checkpoint(key, answer, work)

    def _research(self, key: str, run_id: str) -> bool:
        question = self._shift.rows.texts([key]).get(key)
        if question is None or not self._admit(run_id):
            return False
        try:
            answer = self._ask(question, run_id)
        finally:
            release(run_id)
        if fault := _spoiled(answer):
            raise fault
        self._checkpoint(key, answer, self._work).save()
        return True

    def _admit(self, run_id: str) -> bool:
        """Wait until the row's whole cap can be set aside. Waiters queue, and only the first of them polls."""
        with self._admitting:
            if self._shift.stop:
                return False
            set_cap(run_id, to_nanos(self._work.plan.level.total_cost_usd))
            tightest = min(self._job.scopes, key=lambda scope: room_nanos(Account(run_id, (scope,))))
            for polls in count(1):
                try:
                    if hold(run_id, tightest):
                        return True
                except OverBudget as error:
                    self._shift.stop_starting(JobStop.MAX_COST, f"{error}. Raise --max-cost, or lower a row's cap")
                if self._shift.stop:
                    break
                time.sleep(ADMISSION_POLL_S)
                if polls % POLLS_PER_RECOVERY == 0:
                    recover()
        return False

    def _checkpoint(self, key: str, answer: Answer, work: Research) -> Checkpoint:
        return Checkpoint(
            key,
            answer.model_dump_json(),
            to_nanos(answer.usage.cost_usd),
            answer.run_id,
            time.time(),
            self._job.job_id,
            verified=int(answer.evidence == "verified" and answer.status == "completed" and not answer.quoted),
            stop_reason=answer.stop_reason.value,
            stopped_by=work.limits.get(answer.stop_reason),
        )

    def _record(self, key: str, run_id: str, error: BaseException | None) -> None:
        message = None if error is None else type(error).__name__
        if error and not self._work.plan.private:
            message = str(error) if isinstance(error, SpadeworkError) else f"{message}: {error}"
        Attempt(key, run_id, self._job.resumes, to_nanos(usage_of(run_id).cost_usd), run_id, message).save(self._job)


def _spoiled(answer: Answer) -> CallError | None:
    """An answer with nothing in it is a result only if no fault was the cause. One cut short by its cap says so."""
    if answer.evidence != "none" and not answer.quoted:
        return None
    if answer.stop_reason in (StopReason.MAX_COST, StopReason.MAX_TIME):
        failed = "SELECT error FROM calls WHERE run_id = ? AND kind = 'model' AND status != 'ok' ORDER BY seq DESC"
        error = journal().value(failed, [answer.run_id])
        return TransientError(f"Failed model calls used up the row's limits: {error}") if error else None
    finished = (event.data for event in events_of(answer.run_id) if event.type == EventType.TOOL_FINISHED)
    error = next((data["errors"][-1] for data in finished if data["may_pass"]), None)
    return CallError(f"No evidence was found, and a search or a page failed: {error}") if error else None
