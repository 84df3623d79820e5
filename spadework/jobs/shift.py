"""One process's work on a job: claim rows, start them as others finish, and stop cleanly."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from spadework.agent.control import Cancelled, Control, Interrupted
from spadework.errors import CallError, StorageError, TransientError
from spadework.jobs.checkpoints import claim, let_go
from spadework.jobs.job import Job, JobStop
from spadework.jobs.rows import Texts
from spadework.journal import batches
from spadework.spending.budget import spent_nanos
from spadework.spending.money import to_usd
from spadework.spending.recovery import recover

TICK_S = 0.2
ACTIVE_EVERY_S = 60
GRACE_S = 3
"""After Ctrl-C, for calls that are paid for already."""
WIND_DOWN_S = 30
OUTAGE_ROWS = 50

Start = Callable[[list[str]], Future[Any]]


class PageError(CallError):
    """A site that is down or refuses us says nothing of the next one."""


@dataclass(frozen=True, slots=True)
class JobProgress:
    job_id: str
    total: int
    done: int
    """Failed rows included."""
    failed: int
    spent_usd: float
    left_s: float | None


class Shift:
    def __init__(self, job: Job, rows: Texts, keys: Sequence[str], total: int, control: Control) -> None:
        self.job, self.rows, self.keys = job, rows, keys
        self.control = control.child()
        self.outside = copy_context()
        """The caller's context, for work that is no part of the job's flow."""
        self.listeners: list[Callable[[JobProgress], None]] = []
        self.stop: JobStop | None = None
        """Once it is set, no row starts."""
        self.note: str | None = None
        self.error: BaseException | None = None
        self._total, self._done_before = total, total - len(keys)
        self._done = self._failed = self._busy = self._chunks = self._outages = 0
        self._chunk_rows = 1
        self._changed = threading.Condition()
        self._began = self._active_at = time.monotonic()
        self._reported_at = 0.0

    def work_through(self, start: Start, chunk_rows: int) -> None:
        """It raises nothing: see `error` afterwards. `start` works on some rows, and calls `row_over` for each."""
        self._chunk_rows = chunk_rows
        try:
            keys = self.keys
            while keys := self._one_pass(keys, start):
                time.sleep(TICK_S)
                recover()
            self._wait_until(lambda: not self._chunks)
        except BaseException as error:
            self._wind_down(error)
        finally:
            self.control.detach()

    def row_over(self, error: BaseException | None = None) -> None:
        with self._changed:
            self._busy -= 1
            self._done += 1
            self._failed += error is not None
            # Until some row has worked, any error may be one that every row would meet, such as a wrong model name.
            untried = self._done == self._failed and not self._done_before
            is_general = isinstance(error, TransientError) or (error and untried and not isinstance(error, PageError))
            self._outages = self._outages + 1 if is_general else 0
            if self._has_room():  # Waking the waiting thread for every row would slow the one that works.
                self._changed.notify()
        if self._outages >= OUTAGE_ROWS:
            self.fail(CallError(f"{OUTAGE_ROWS} rows in a row failed, so the job stopped. The last error: {error}"))

    def stop_starting(self, reason: JobStop, note: str | None = None) -> None:
        with self._changed:
            if self.stop is None:
                self.stop, self.note = reason, note
            self._changed.notify()

    def fail(self, error: BaseException, *, at_once: bool = True) -> None:
        with self._changed:
            if self.error is None:
                is_fault = isinstance(error, Exception) and not isinstance(error, Interrupted | Cancelled)
                self.error, self.stop, self.note = error, JobStop.FAILED if is_fault else JobStop.INTERRUPTED, None
        if at_once:
            self.control.stop(Interrupted("The job was stopped"))

    def report(self) -> None:
        self._reported_at = now = time.monotonic()
        if now - self._active_at > ACTIVE_EVERY_S:
            self._active_at = now
            self.job.mark_active()
        done = self._done_before + self._done
        left_s = (now - self._began) / self._done * (self._total - done) if self._done else None
        spent_usd = to_usd(spent_nanos(self.job.job_id))
        for listener in self.listeners:
            listener(JobProgress(self.job.job_id, self._total, done, self._failed, spent_usd, left_s))

    def _has_room(self) -> bool:
        return self._busy < self.job.spec.concurrency + self._chunk_rows - 1

    def _one_pass(self, keys: Sequence[str], start: Start) -> list[str]:
        """Returns the rows that other processes hold, which may yet be abandoned."""
        taken = []
        for chunk in batches(keys, self._chunk_rows):
            self._wait_until(lambda: bool(self.stop) or self._has_room())
            if self.stop:
                return []
            claimed = claim(self.job, chunk)
            taken += claimed.taken
            with self._changed:
                self._done += claimed.done + claimed.failed
                self._failed += claimed.failed
                self._busy += len(claimed.mine)
            if claimed.mine:
                self._start(start, claimed.mine)
        return taken

    def _start(self, start: Start, keys: list[str]) -> None:
        def finish(future: Future[Any]) -> None:
            if error := future.exception():
                self.fail(error)
            try:
                let_go(keys)
            except StorageError as error:
                self.fail(error)
            with self._changed:
                self._chunks -= 1
                self._changed.notify()

        try:
            future = start(keys)
        except BaseException:
            let_go(keys)
            raise
        with self._changed:
            self._chunks += 1
        future.add_done_callback(finish)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while True:
            self.control.check()
            if time.monotonic() - self._reported_at >= TICK_S:
                self.report()
            with self._changed:
                if self._changed.wait_for(condition, TICK_S):
                    return

    def _wind_down(self, error: BaseException) -> None:
        self.fail(error, at_once=False)
        if isinstance(error, KeyboardInterrupt):
            self.control.notify("Stopping. Press Ctrl-C again to drop the calls in flight.")
            self._drain(GRACE_S)
        self.fail(error)
        self._drain(WIND_DOWN_S)

    def _drain(self, timeout_s: float) -> None:
        with suppress(KeyboardInterrupt), self._changed:
            self._changed.wait_for(lambda: not self._chunks, timeout_s)
