"""Adding a version to a level in the user's home, and withdrawing one. No version is ever changed or removed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from io import StringIO
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock
from pydantic import BaseModel
from ruamel.yaml import YAML

from spadework.agent.planning import make_plan
from spadework.errors import InputError
from spadework.evaluation.gate import Decision
from spadework.evaluation.question_sets import load_questions
from spadework.evaluation.questions import Question, questions_digest
from spadework.evaluation.records import Sweep, write_text
from spadework.evaluation.results import Scored
from spadework.evaluation.tuning import split
from spadework.levels.profiles import UNVERSIONED, releases, resolve, user_folder
from spadework.settings import TEXT_ENCODING, settings

FIRST_NUMBER = 100
"""Released versions count from 0, so an upgrade can never bring a version that the home already has."""


class Promotion(BaseModel):
    sweep_id: str
    incumbent: str
    promoted: str | None = None
    """The new `name@version`."""
    evidence: str | None = None
    decision: Decision
    spent_usd: float


def check_promotable(effort: str, model: str) -> None:
    name, _, version = effort.partition("@")
    if version == UNVERSIONED:
        path = releases(name)[-1].path
        raise InputError(f"{path} has no versions; put its fields under `versions:` and a date such as 2027-01-02.0")
    if (current := resolve(name)[0]) != effort:
        raise InputError(f"The sweep was against {effort}, but {name} is now {current}; tune again")
    if settings().model not in (None, model):
        raise InputError(
            f"The `model` setting replaces every level's model with {settings().model}, so {model} would never run. "
            "Unset it, and name that model in a level file instead"
        )


def held_out_questions(sweep: Sweep) -> list[Question]:
    """Those on which to test the sweep's pick, if all is still as the sweep found it."""
    setup, questions = sweep.setup, load_questions(sweep.setup.source)
    if sweep.fields is None:
        raise InputError(f"In sweep {sweep.sweep_id}, no setting beat {setup.effort} at its cost or less")
    if questions_digest(questions) != setup.questions_digest:
        raise InputError(f"The questions have changed since sweep {sweep.sweep_id}; tune again")
    if (model := make_plan(setup.options).model) != setup.incumbent_model:
        raise InputError(f"{setup.effort} now runs {model}, not {setup.incumbent_model} as in the sweep; tune again")
    return split(questions)[1]


def add_version(sweep: Sweep, promotion: Promotion, incumbent: list[Scored], candidate: list[Scored]) -> Promotion:
    name = sweep.setup.effort.partition("@")[0]
    with _editing(name) as profile:
        check_promotable(sweep.setup.effort, sweep.model)
        version = _next_version(name)
        evidence = user_folder() / f"{name}@{version}.json"
        promotion = promotion.model_copy(update={"promoted": f"{name}@{version}", "evidence": str(evidence)})
        content = promotion.model_dump(mode="json") | {"sweep": sweep.model_dump(mode="json")}
        content["results"] = {"incumbent": incumbent, "candidate": candidate}
        write_text(evidence, orjson.dumps(content, option=orjson.OPT_INDENT_2).decode())
        profile["versions"][version] = {"extends": sweep.setup.effort, **(sweep.fields or {})}
    return promotion


def withdraw(level: str) -> tuple[str, str]:
    """The version withdrawn, and the one that the name now follows."""
    name = level.strip().lower().partition("@")[0]
    withdrawn = resolve(level)[0]
    with _editing(name) as profile:
        *earlier, current = [release for release in releases(name) if not release.withdrawn]
        if current.effort != withdrawn:
            raise InputError(f"{name} follows {current.effort}, not {withdrawn}")
        if current.path.parent != user_folder() or not earlier:
            raise InputError(f"{current.effort} is not a promotion, so there is nothing to roll back")
        profile.setdefault("withdrawn", []).append(current.version)
    return withdrawn, resolve(name)[0]


def _next_version(name: str) -> str:
    last_day, _, last_number = releases(name)[-1].version.partition(".")
    day = max(date.today().isoformat(), last_day)
    return f"{day}.{max(int(last_number) + 1, FIRST_NUMBER) if day == last_day else FIRST_NUMBER}"


@contextmanager
def _editing(name: str) -> Iterator[dict[str, Any]]:
    """The user's file for this level, saved afterwards with its comments kept."""
    user_folder().mkdir(exist_ok=True)
    with FileLock(user_folder() / ".lock"):
        known, yaml, text = releases(name), YAML(), StringIO()
        own: list[Path] = [release.path for release in known if release.path.parent == user_folder()]
        path = own[-1] if own else user_folder() / f"{name}.yaml"
        blank = {"description": known[-1].description, "versions": {}}
        profile = yaml.load(path.read_text(TEXT_ENCODING)) if path.exists() else blank
        yield profile
        yaml.dump(profile, text)
        write_text(path, text.getvalue())
