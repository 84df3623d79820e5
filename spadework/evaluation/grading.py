"""Which grader marks which question, and applying it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spadework.agent.answer import Answer
from spadework.agent.plan import Plan
from spadework.errors import InputError
from spadework.evaluation import graders
from spadework.evaluation.judge import judge
from spadework.evaluation.questions import Format, Question
from spadework.models.catalog import READER, model_named
from spadework.spending.budget import Account

BY_WORDS = {"match": graders.grade_match, "f1": graders.grade_f1, "set": graders.grade_set}
NO_JUDGE = f"{READER} cannot judge, so answers are matched by their words; this is not the benchmark's own score"


@dataclass(frozen=True, slots=True)
class Grading:
    grader: str | None = None
    """None lets each question's kind decide."""
    judge: str | None = None
    judge_all: bool = False

    @classmethod
    def checked(cls, grader: str | None, judge: str | None, questions: Sequence[Question], plan: Plan) -> "Grading":
        """Naming a judge asks for one. Otherwise the plan's small model judges the public benchmarks."""
        grader = grader and grader.strip().lower()
        if grader not in (None, "judge", *BY_WORDS):
            raise InputError(f"Unknown grader: {grader}. The graders are {', '.join(BY_WORDS)} and judge")
        if judge and grader in BY_WORDS:
            raise InputError(f"The {grader} grader uses no judge; give --grader or --judge, not both")
        asked = bool(judge) or grader == "judge"
        if not asked and (grader or all(question.format is Format.PLAIN for question in questions)):
            return cls(grader)
        judge = judge or plan.level.small_models[0]
        if judge == READER and asked:
            raise InputError(f"{READER} cannot judge; name a model with --judge")
        model_named(judge)
        return cls(None, None if judge == READER else judge, asked)

    def name_for(self, question: Question) -> str:
        if question.key:
            return "table"
        if self.judge and (self.judge_all or question.format is not Format.PLAIN):
            return "judge"
        return self.grader or ("set" if question.is_set else "match")

    def lacks_judge(self, questions: Sequence[Question]) -> bool:
        return not (self.grader or self.judge) and any(question.format is not Format.PLAIN for question in questions)

    async def grade(self, account: Account, question: Question, answer: Answer, bills: list[int]) -> graders.Grade:
        name = self.name_for(question)
        if name == "table":
            return graders.grade_table(question, table_of(answer))
        if name == "judge" and self.judge:
            return await judge(account, self.judge, question, answer, bills)
        return BY_WORDS[name](question, answer.answer)


def table_of(answer: Answer) -> list[dict[str, Any]]:
    return answer.table or graders.markdown_rows(answer.answer)
