"""Screening a job's rows, many at once on the I/O loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from uuid import uuid4

import orjson

from spadework import ioloop
from spadework.documents import Document
from spadework.errors import AccountError, CallError, OverBudget, SpadeworkError, StorageError
from spadework.jobs.checkpoints import Attempt, Checkpoint, checkpoints_of, let_go, take
from spadework.jobs.job import JobStop
from spadework.jobs.nulls import SUGGESTION, NullGuard
from spadework.jobs.shift import TICK_S, PageError, Shift
from spadework.jobs.spec import Screening
from spadework.journal import journal
from spadework.journal.owners import this_process
from spadework.keys import digest
from spadework.models.catalog import model_named
from spadework.pages.urls import with_scheme
from spadework.retrieval.library import host_of
from spadework.screening.screener import Screened
from spadework.spending.budget import Account, room_nanos, set_cap
from spadework.spending.gate import gate_for
from spadework.spending.meter import Call, metered
from spadework.spending.money import to_nanos
from spadework.spending.recovery import recover

CHUNK_ROWS = 100


class RowScreener:
    def __init__(self, shift: Shift, work: Screening, guard: NullGuard) -> None:
        self._shift, self._job, self._work, self._guard = shift, shift.job, work, guard
        self._model = model_named(work.model)
        self._account = Account(self._job.job_id, self._job.scopes, self._job.job_id, purpose="screening")
        self._slots = asyncio.Semaphore(self._job.spec.concurrency)

    def start(self, keys: Sequence[str]) -> Future[None]:
        """Rows take their turns in the order given, so that a cap is spent on those at the top."""
        texts = self._shift.rows.texts(keys)
        return ioloop.submit(self._chunk([(key, texts[key]) for key in keys if key in texts]))

    async def _chunk(self, rows: Sequence[tuple[str, str]]) -> None:
        try:
            await self._shift.control.guard(ioloop.gather(self._row(key, text) for key, text in rows))
        except BaseException as error:
            self._shift.fail(error)
            raise

    async def _row(self, key: str, text: str) -> None:
        async with self._slots:
            on_trial = await self._guard.admit()
            if self._guard.tripped:
                self._shift.stop_starting(JobStop.MOSTLY_NULL, SUGGESTION)
            try:
                if not self._shift.stop:
                    await self._try(key, text)
            finally:
                if on_trial:
                    self._guard.leave()

    async def _try(self, key: str, text: str) -> None:
        costs: list[int] = []
        failure: Exception | None = None
        try:
            if self._work.pages:
                await self._screen_page(key, text, costs.append)
            else:
                await self._screen(Document(url="", title="", text=text), [key], costs.append)
            costs.clear()
            self._shift.row_over()
        except OverBudget as error:
            self._shift.stop_starting(JobStop.MAX_COST, f"{error}. Raise --max-cost to go on")
        except (AccountError, StorageError) as error:
            self._shift.fail(error)
        except Exception as error:  # A row's own fault, even one that nobody foresaw, must not end the job.
            self._shift.row_over(failure := error)
        finally:
            if failure or costs:
                message = str(failure) if isinstance(failure, SpadeworkError) else repr(failure) if failure else None
                Attempt(key, uuid4().hex, self._job.resumes, sum(costs), self._job.job_id, message).save(self._job)

    async def _screen(self, page: Document, keys: Sequence[str], on_cost: Callable[[int], None]) -> None:
        job_id = self._job.job_id

        def keep(screened: Screened) -> None:
            value = orjson.dumps({name: (field.value, field.quote) for name, field in screened.fields.items()}).decode()
            result = (value, screened.cost_nanos, job_id, time.time(), job_id, int(screened.verified), "finished")
            for key in keys:
                Checkpoint(key, *result, fetched_at=self._now() if self._work.pages else None).save()

        async with self._row_account() as account:
            screened = await self._work.screener.screen(account, self._model, page, keep, on_cost)
        self._guard.count(all_null=screened.all_null)

    @asynccontextmanager
    async def _row_account(self) -> AsyncIterator[Account]:
        if self._work.max_cost_per_row is None:
            yield self._account
            return
        set_cap(scope := uuid4().hex, to_nanos(self._work.max_cost_per_row))
        account = replace(self._account, scopes=(*self._account.scopes, scope))
        try:
            yield account
        except OverBudget as error:
            if room_nanos(account) < room_nanos(self._account):
                raise CallError(f"{error}. Raise --max-cost-per-row") from error
            raise
        finally:
            journal().execute("DELETE FROM budgets WHERE scope = ?", [scope])

    async def _screen_page(self, key: str, url: str, on_cost: Callable[[int], None]) -> None:
        """The page is fetched for every job, and its text is paid for once."""
        page = await self._fetch(with_scheme(url))
        text_key = digest(self._work.text_key, page.text, 0)
        while not take([text_key], this_process()):
            await asyncio.sleep(TICK_S)
            recover()
        try:
            saved = checkpoints_of([text_key]).get(text_key)
            if saved and saved.is_recent(self._job):
                cost_nanos = 0 if saved.job_id == self._job.job_id else saved.cost_nanos
                saved._replace(key=key, cost_nanos=cost_nanos, fetched_at=self._now()).save()
                self._guard.count_saved(saved)
            else:
                await self._screen(page, [key, text_key], on_cost)
        finally:
            let_go([text_key])

    def _now(self) -> float:
        return max(time.time(), self._job.started_at)  # Another machine's clock may have dated the job.

    async def _fetch(self, url: str) -> Document:
        from spadework.pages.download import download

        call = Call("fetch", None, gate_for(f"host:{host_of(url)}"), lambda _: download(url, trusted=False))
        try:
            return await metered(self._account, call)
        except CallError as error:
            raise PageError(str(error)) from error
