"""The runs that this server carries out: admitting, resuming, cancelling and watching them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from spadework.agent.control import Cancelled, Control, Interrupted
from spadework.errors import InputError, SpadeworkError
from spadework.flows.requests import StoredRequest, begin, carry_out
from spadework.journal import journal
from spadework.journal.owners import this_process
from spadework.journal.runs import RunRecord, RunStatus, finish_run, new_run_id
from spadework.orchestration.runtime import in_thread
from spadework.redaction import redact
from spadework.server import store
from spadework.server.body import Body
from spadework.server.errors import ApiError
from spadework.server.policy import Policy
from spadework.server.retries import Retries
from spadework.server.store import Attempt, Details, Response
from spadework.server.translation import prepare
from spadework.spending.money import format_usd
from spadework.spending.recovery import recover

CANCELLED = "The response was cancelled"
ABANDONED_AFTER_S = 30
"""A foreground run whose client has gone stops spending after this long. Asking for it again resumes it."""
STOP_WITHIN_S = 10

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Active:
    control: Control
    background: bool
    wanted_at: float = field(default_factory=time.monotonic)
    done: Future[None] = field(default_factory=Future)


class Runner:
    def __init__(self, policy: Policy, concurrency: int, notify: Callable[[str], None]) -> None:
        self.policy, self.concurrency, self.notify = policy, concurrency, notify
        self.stopping = False
        self._lock = threading.RLock()
        self._active: dict[str, _Active] = {}
        self._watchers: dict[str, list[Callable[[], None]]] = {}
        self._retries = Retries()
        this_process()

    def submit(self, body: Body, attempt: Attempt) -> Response:
        """Start a run, unless an earlier attempt at this request has."""
        prepared = prepare(body, self.policy)
        details = Details(notes=prepared.notes, **body.model_dump(include=set(Details.model_fields)))
        with self._lock:
            with journal().transaction():
                if run_id := self._retries.run_of(attempt, self._watchers):
                    store.update_response(run_id, attempt=attempt.number, asked_at=time.time())
                    return self.wanted(store.response_of(run_id), resume=False)
                self._admit(attempt)
                tags = [f"{name}={value}" for name, value in body.metadata.items()]
                record = begin(prepared.question, prepared.plan, tags=tags, run_id=new_run_id())
                store.add_response(record.run_id, attempt, details)
            self._start(record, body.background)
        for note in prepared.notes:
            self.notify(f"{store.PREFIX}{record.run_id}  {note}")
        return Response(record, details)

    def wanted(self, response: Response, *, resume: bool = True) -> Response:
        """A client has asked for it, so its work goes on."""
        if active := self._active.get(response.run.run_id):
            active.wanted_at = time.monotonic()
        elif resume and response.run.status == RunStatus.INTERRUPTED:
            self._resume(response.run.run_id)
            return store.response_of(response.run.run_id)
        return response

    def cancel(self, response: Response) -> None:
        """The wish is stored, so it outlasts a crash and reaches another server that shares the journal."""
        if response.is_over:
            raise ApiError(f"The response is already {response.status}")
        store.update_response(response.run.run_id, cancelling=1)
        self._cancel(response.run.run_id)

    @contextmanager
    def watched(self, run_id: str, wake: Callable[[], None]) -> Iterator[None]:
        """`wake` is called, from any thread, when the run has news. Enter and leave this on one thread only."""
        self._watchers.setdefault(run_id, []).append(wake)
        try:
            yield
        finally:
            self._watchers[run_id].remove(wake)
            if not self._watchers[run_id]:
                del self._watchers[run_id]

    def tend(self) -> None:
        """Call this every second or so. What stops spending comes first, since the rest needs the journal."""
        for run_id, active in self._active.copy().items():
            if active.background or run_id in self._watchers:
                active.wanted_at = time.monotonic()
            elif time.monotonic() - active.wanted_at > ABANDONED_AFTER_S:
                active.control.stop(Interrupted("The client went away"))
        recover()
        for run_id in store.being_cancelled():
            self._cancel(run_id)
        for run_id in store.interrupted_in_background():
            self._resume(run_id)

    def stop(self) -> None:
        """Leave every run to be resumed."""
        with self._lock:
            self.stopping = True
            running = list(self._active.copy().values())
        for active in running:
            active.control.stop(Interrupted("The server was stopped"))
        wait([active.done for active in running], STOP_WITHIN_S)

    @property
    def _is_full(self) -> bool:
        return self.stopping or len(self._active) >= self.concurrency

    def _admit(self, attempt: Attempt) -> None:
        if self._is_full:
            self._retries.refused(attempt)
            if self.stopping:
                raise stopping()
            raise ApiError(f"The server is running its limit of {self.concurrency} requests; try again", status=429)

    def _resume(self, run_id: str) -> None:
        with self._lock:
            if self._is_full or run_id in self._active:
                return
            with journal().transaction():
                response = store.response_of(run_id)
                record = self._taken_over(response.run) if response.run.status == RunStatus.INTERRUPTED else None
            if record:
                self._start(record, response.details.background)

    def _taken_over(self, run: RunRecord) -> RunRecord | None:
        """This server's caps and models bind a run that it did not start, too."""
        request = StoredRequest.model_validate_json(run.request)
        try:
            for name in (*request.plan.level.models, *request.plan.level.small_models):
                self.policy.require_model(name)
        except InputError as error:
            finish_run(run.run_id, RunStatus.FAILED, error=f"The run cannot go on after a restart. {error}")
            return None
        return begin(request.question, self.policy.held(request.plan)[0], run_id=run.run_id)

    def _cancel(self, run_id: str) -> None:
        with self._lock, journal().transaction():
            if active := self._active.get(run_id):
                active.control.stop(Cancelled(CANCELLED))
            elif store.response_of(run_id).run.status == RunStatus.INTERRUPTED:
                finish_run(run_id, RunStatus.CANCELLED, error=CANCELLED)

    def _start(self, record: RunRecord, background: bool) -> None:
        control = Control(lambda *_: self._wake(record.run_id), self.notify)
        self._active[record.run_id] = active = _Active(control, background)
        in_thread(self._carry_out, record, active)

    def _carry_out(self, record: RunRecord, active: _Active) -> None:
        outcome = "The server failed; its log says why"
        try:
            answer = carry_out(record, active.control)
            outcome = f"{answer.status}, {answer.effort}, {format_usd(answer.usage.cost_usd)}"
        except SpadeworkError as error:
            outcome = redact(str(error))
        except Exception:
            log.exception("Run %s failed", record.run_id)
        finally:
            del self._active[record.run_id]
            self._wake(record.run_id)
            active.done.set_result(None)
        self.notify(f"{store.PREFIX}{record.run_id}  {outcome}")

    def _wake(self, run_id: str) -> None:
        for wake in list(self._watchers.get(run_id, ())):
            with suppress(RuntimeError):  # Its loop has closed.
                wake()


def stopping() -> ApiError:
    return ApiError("The server is stopping. Ask again when it is back; finished steps are kept", status=503)
