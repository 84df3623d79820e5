"""A model as the judge, by each benchmark's rules."""

from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, Field, ValidationError

from spadework.agent.answer import Answer
from spadework.errors import CallError
from spadework.evaluation.graders import Grade, set_grade, without_markers
from spadework.evaluation.questions import Format, Question
from spadework.journal.results import save_result, saved_result
from spadework.keys import digest
from spadework.models.catalog import model_named
from spadework.models.completion import complete
from spadework.models.messages import Request, UserTurn
from spadework.spending.budget import Account

PROMPTS = Path(__file__).parent / "prompts"
OUTPUT_TOKENS = 1500
ATTEMPTS = 2


class _Verdict(BaseModel):
    verdict: Literal["correct", "incorrect", "not_attempted"]


class _Parts(BaseModel):
    expected: dict[str, bool] = Field(min_length=1)
    extras: list[str]


async def judge(account: Account, model: str, question: Question, answer: Answer, bills: list[int]) -> Grade:
    """One run's answer is judged once, and `bills` gets what that cost. With no readable verdict it raises."""
    by_parts = question.is_set or question.format is Format.DEEPSEARCHQA
    names = ("common", "parts" if by_parts else question.format.value)
    system = "\n".join((PROMPTS / f"{name}.md").read_text("utf-8") for name in names)
    case: dict[str, object] = {
        "question": question.text,
        "gold": question.answers,
        "response": without_markers(answer.answer),
    }
    if by_parts:
        case["answer_type"] = "set" if question.is_set else "single"
    key = digest("judge", model, system, case, answer.run_id)
    if saved := saved_result(key):
        fields, cost_nanos = orjson.loads(saved)
        bills.append(cost_nanos)
        return Grade(**fields)
    request = Request(system, [UserTurn(orjson.dumps(case, option=orjson.OPT_INDENT_2).decode())], OUTPUT_TOKENS)
    for _ in range(ATTEMPTS):
        reply = await complete(account, model_named(model), request)
        bills.append(reply.cost_nanos)
        if grade := read_verdict(reply.text, by_parts=by_parts):
            save_result(key, account.run_id, orjson.dumps([grade, sum(bills)]).decode())
            return grade
    raise CallError(f"{model} gave no readable verdict")


def read_verdict(reply: str, *, by_parts: bool) -> Grade | None:
    body = reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        if by_parts:
            parts = _Parts.model_validate_json(body)
            return set_grade(sum(parts.expected.values()), len(parts.extras), len(parts.expected))
        verdict = _Verdict.model_validate_json(body.lower()).verdict
    except ValidationError:
        return None
    return Grade(verdict == "correct", float(verdict == "correct"), {"attempted": float(verdict != "not_attempted")})
