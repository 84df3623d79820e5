"""From a job's answers to scores, in the journal's `eval_results`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spadework.agent.answer import Answer, usage_of
from spadework.agent.plan import Plan
from spadework.errors import AccountError, CallError, OverBudget
from spadework.evaluation.graders import without_markers
from spadework.evaluation.grading import Grading
from spadework.evaluation.questions import Question
from spadework.evaluation.results import Scored, Status
from spadework.ioloop import gather
from spadework.journal import journal, next_seq
from spadework.journal.runs import get_run
from spadework.spending.budget import Account
from spadework.spending.money import to_nanos

COLUMNS = (
    *("suite", "question_id", "repeat", "grader", "run_id", "status", "correct", "score", "cost_nanos"),
    *("judge_cost_nanos", "latency_ms", "steps", "citations", "verified_citations"),
)


@dataclass(frozen=True, slots=True, repr=False)
class Case:
    """A question, what came of it, and its score."""

    question: Question
    answer: Answer | None
    scored: Scored

    @classmethod
    def of(
        cls, question: Question, repeat: int, answer: Answer | None, run_id: str | None, error: str | None, reused: bool
    ) -> "Case":
        """Not yet graded. With neither an answer nor an error, it is pending."""
        usage = answer.usage if answer else usage_of(run_id) if run_id else None
        run = get_run(run_id) if run_id else None
        took_s = run.finished_at - run.started_at if run and run.finished_at and not run.resumes else None
        scored = Scored(
            question.suite,
            question.fingerprint,
            cost_nanos=to_nanos(usage.cost_usd) if usage else 0,
            status=Status.OK if answer else Status.ERROR if error else Status.PENDING,
            question_id=question.id,
            repeat=repeat,
            run_id=run_id,
            reused=reused,
            error=error,
            latency_ms=None if took_s is None else round(took_s * 1000),
            steps=usage.steps if usage else None,
            citations=len(answer.citations) if answer else None,
            verified_citations=sum(cited.verified for cited in answer.citations) if answer else None,
            answer_chars=len(without_markers(answer.answer)) if answer else None,
        )
        return cls(question, answer, scored)


async def grade_all(cases: Sequence[Case], grading: Grading, account: Account, concurrency: int) -> list[Case]:
    slots = asyncio.Semaphore(concurrency)

    async def graded(case: Case) -> Case:
        async with slots:
            return replace(case, scored=await _grade(case, grading, account))

    return await gather(map(graded, cases))


def record_results(job_id: str, plan: Plan, results: Sequence[Scored]) -> None:
    names = ("seq", "effort", "model", *COLUMNS)
    sql = (
        f"INSERT INTO eval_results (job_id, row_number, {', '.join(names)}) VALUES (?, ?{', ?' * len(names)}) "
        f"ON CONFLICT (job_id, row_number) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names)}"
    )
    with journal().transaction() as database:
        seq = database.value(f"SELECT {next_seq('eval_results')}")
        rows = [(job_id, at + 1, seq + at, plan.effort, plan.model, *_cells(one)) for at, one in enumerate(results)]
        database.execute_many(sql, rows)


def _cells(result: Scored) -> list[object]:
    plain = {"status": result.status.value, "correct": int(result.correct)}
    return [plain.get(name, getattr(result, name)) for name in COLUMNS]


async def _grade(case: Case, grading: Grading, account: Account) -> Scored:
    question, scored = case.question, replace(case.scored, grader=grading.name_for(case.question))
    if not case.answer:
        return scored
    if not question.gradable:
        return replace(scored, status=Status.UNGRADED)
    bills: list[int] = []
    try:
        grade = await grading.grade(account, question, case.answer, bills)
        scored = replace(scored, correct=grade.correct, score=grade.score, measures=grade.measures)
    except OverBudget:
        scored = replace(scored, status=Status.PENDING)
    except AccountError:
        raise
    except CallError as error:
        message = type(error).__name__ if question.private else str(error)
        scored = replace(scored, status=Status.JUDGE_ERROR, error=message)
    return replace(scored, judge_cost_nanos=sum(bills))
