"""What each skill and each aid is worth: the same questions again, with one thing changed."""

from collections.abc import Callable, Iterator, Sequence

from pydantic import BaseModel

from spadework.agent.options import Options
from spadework.agent.plan import Plan
from spadework.errors import OverBudget
from spadework.evaluation.gate import Comparison, compare
from spadework.evaluation.questions import Question
from spadework.evaluation.results import Scored
from spadework.evaluation.sweep import Settings
from spadework.evaluation.tuning import Evaluate
from spadework.journal.events import EventType, events_of


class Ablation(BaseModel):
    change: str
    skill: str | None = None
    load_rate: float | None = None
    """The share of all questions on which the baseline loaded the skill."""
    comparison: Comparison | None = None
    """None for a skill that was never loaded, and for a change that is pending."""
    pending: bool = False


def ablations(
    options: Options, plan: Plan, questions: Sequence[Question], evaluate: Evaluate, notify: Callable[[str], None]
) -> list[Ablation]:
    baseline = evaluate(options, questions)
    loaded = [_skills_loaded(result) for result in baseline]
    trials: list[tuple[Ablation, Settings, Sequence[Question]]] = []
    for path in plan.skills.by_path:
        # Removing a skill removes its children too.
        users = [
            question
            for question, skills in zip(questions, loaded, strict=True)
            if plan.level.preload_skills or any(f"{skill}/".startswith(f"{path}/") for skill in skills)
        ]
        row = Ablation(change=f"without {path}", skill=path, load_rate=len(users) / len(questions))
        trials.append((row, {"without_skills": [*plan.level.without_skills, path]}, users))
    trials += [(Ablation(change=change), fields, questions) for change, fields in _switches(plan)]
    for row, fields, asked in trials:
        if asked:
            notify(f"{len(asked)} questions: {row.change}")
            try:
                changed = options.model_copy(update={"overrides": options.overrides | fields})
                row.comparison = compare(baseline, evaluate(changed, asked))
            except OverBudget:
                row.pending = True
    return [row for row, _, _ in trials]


def _skills_loaded(result: Scored) -> set[str]:
    events = events_of(result.run_id) if result.run_id else []
    return {event.data["skill"] for event in events if event.type is EventType.SKILL_LOADED}


def _switches(plan: Plan) -> Iterator[tuple[str, Settings]]:
    """Only those that could change a run at this level."""
    level = plan.level
    if level.max_steps > 1 and level.tools:
        yield f"reminders {'off' if level.reminders else 'on'}", {"reminders": not level.reminders}
    if "fetch_url" in level.tools:
        is_off = level.extraction == "none"
        yield f"extraction {'on' if is_off else 'off'}", {"extraction": "model" if is_off else "none"}
    if plan.skills.by_path:
        yield f"preloading {'off' if level.preload_skills else 'on'}", {"preload_skills": not level.preload_skills}
