"""Running question sets as bulk jobs and scoring them, all under one cap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from prefect import Flow

from spadework.agent.control import Control
from spadework.agent.options import Options
from spadework.agent.plan import Plan
from spadework.agent.planning import make_plan
from spadework.documents import Filters
from spadework.errors import OverBudget
from spadework.evaluation.grading import Grading
from spadework.evaluation.questions import KEY_SITES, Format, Question
from spadework.evaluation.results import Scored, Status
from spadework.evaluation.scoring import Case, grade_all, record_results
from spadework.evaluation.tuning import Evaluate
from spadework.flows.questions import research_questions
from spadework.jobs.shift import JobProgress
from spadework.jobs.spec import RESEARCH_CONCURRENCY
from spadework.journal.runs import RunStatus, finish_run, start_run
from spadework.keys import digest
from spadework.ledger import keep_folding
from spadework.levels.level import MOST_USD
from spadework.limits import DEFAULT_CAP_USD
from spadework.orchestration.runtime import mark_crashed, run_flow
from spadework.spending.budget import Account, set_cap, spent_nanos
from spadework.spending.money import format_usd, to_nanos, to_usd

R = TypeVar("R")
JOB_KIND = "eval"
COMPARABLE_S = 7 * 24 * 3600
"""A comparison reuses no older answer: the web and prices move, and both sides must have met the same ones."""


@dataclass(frozen=True, slots=True)
class Terms:
    """How a command may spend and reuse."""

    max_cost: float | None = None
    concurrency: int | None = None
    max_age_s: float | None = COMPARABLE_S
    tags: Sequence[str] = ()
    on_progress: Callable[[JobProgress], None] | None = None


@dataclass
class Bench:
    run_id: str
    started_at: float
    cap_usd: float
    terms: Terms
    control: Control
    unfinished: bool = False
    """Then repeating the command goes on under the same cap."""

    @property
    def spent_usd(self) -> float:
        return to_usd(spent_nanos(self.run_id))

    def account(self, purpose: str, job_id: str | None = None, effort: str | None = None) -> Account:
        return Account(self.run_id, (self.run_id,), job_id=job_id, effort=effort, purpose=purpose)

    def run(self, which: Flow[..., R], name: str, **parameters: Any) -> R:
        """Run a flow that takes this bench."""
        return run_flow(
            which, parameters | {"bench": self}, name=name, tags=self.terms.tags, notify=self.control.notify
        )

    def cases(self, options: Options, questions: Sequence[Question], grading: Grading, repeats: int = 1) -> list[Case]:
        """Every question's first sample comes before any second one. Each kind of file is a job of its own."""
        wanted = [(question, repeat) for repeat in range(repeats) for question in questions]
        plans = {format: _plan_for(options, format) for format in dict.fromkeys(one.format for one in questions)}
        done = {
            format: iter(self._job(plan, [pair for pair in wanted if pair[0].format is format], grading))
            for format, plan in plans.items()
        }
        return [next(done[question.format]) for question, _ in wanted]

    def evaluator(self, grading: Grading) -> Evaluate:
        def evaluate(options: Options, questions: Sequence[Question]) -> list[Scored]:
            results = [case.scored for case in self.cases(options, questions, grading)]
            if any(result.status is Status.PENDING for result in results):
                raise OverBudget(self.cap_note)
            return results

        return evaluate

    @property
    def cap_note(self) -> str:
        return (
            f"The cap of {format_usd(self.cap_usd)} cannot cover another question, with {format_usd(self.spent_usd)} "
            "spent. Repeat the command with a higher --max-cost; finished answers are reused"
        )

    def _job(self, plan: Plan, wanted: Sequence[tuple[Question, int]], grading: Grading) -> list[Case]:
        terms, suites = self.terms, ", ".join(dict.fromkeys(question.suite for question, _ in wanted))
        job = research_questions(
            [(question.prompt, repeat) for question, repeat in wanted],
            plan,
            self.control,
            kind=JOB_KIND,
            title=f"{plan.model} on {suites[:200]}",
            max_cost=MOST_USD,  # The bench's cap is the only one.
            outer_scopes=(self.run_id,),
            concurrency=terms.concurrency,
            since=None if terms.max_age_s is None else self.started_at - terms.max_age_s,
            tags=terms.tags,
            on_progress=terms.on_progress,
        )
        cases = [
            Case.of(question, repeat, row.answer, row.run_id, row.error, row.reused)
            for (question, repeat), row in zip(wanted, job.rows, strict=True)
        ]
        account = self.account("judge", job.job_id, plan.effort)
        cases = self.control.wait(grade_all(cases, grading, account, terms.concurrency or RESEARCH_CONCURRENCY))
        record_results(job.job_id, plan, [case.scored for case in cases])
        self.unfinished |= any(case.scored.status is Status.PENDING for case in cases)
        return cases


@contextmanager
def open_bench(kind: str, title: str, identity: object, terms: Terms, control: Control) -> Iterator[Bench]:
    """An unfinished command of the last day with the same `identity` is resumed, and what it spent still counts."""
    cap_usd = DEFAULT_CAP_USD if terms.max_cost is None else terms.max_cost
    Options.checked(max_cost=cap_usd)
    record = start_run(kind, digest(kind, identity, terms.max_age_s), question=title, request="", tags=terms.tags)
    bench = Bench(record.run_id, record.started_at, cap_usd, terms, control)
    try:
        set_cap(bench.run_id, to_nanos(cap_usd))
        if record.resumes:
            control.notify(f"Resuming. The cap counts the {format_usd(bench.spent_usd)} spent so far")
            if record.flow_run_id:
                mark_crashed(record.flow_run_id)
        with keep_folding():
            yield bench
    except BaseException as error:
        is_fault = isinstance(error, Exception) and not isinstance(error, OverBudget) and not control.reason
        finish_run(bench.run_id, RunStatus.FAILED if is_fault else RunStatus.INTERRUPTED, error=str(error) or None)
        raise
    finish_run(bench.run_id, RunStatus.INTERRUPTED if bench.unfinished else RunStatus.COMPLETED)


def _plan_for(options: Options, format: Format) -> Plan:
    plan = make_plan(options.model_copy(update={"private": format is Format.BROWSECOMP}))
    if format is Format.PLAIN or not plan.search:
        return plan
    domains = dict.fromkeys([*plan.filters.domains, *(f"-{site}" for site in KEY_SITES)])
    filters: Filters = Options.checked(filters=dict(plan.filters) | {"domains": list(domains)}).filters
    return plan.model_copy(update={"filters": filters})
