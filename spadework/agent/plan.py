"""A plan is a request's configuration, fully resolved and checked before anything is spent."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict

from spadework.agent.roles import Role
from spadework.agent.skills import Skill, SkillTree
from spadework.documents import Filters
from spadework.errors import InputError
from spadework.keys import digest
from spadework.levels.level import Level
from spadework.prompts import prompts_digest

NOT_IN_KEY: dict[str, Any] = {"effort": True, "corpus": True, "level": {"max_cost_usd", "max_minutes"}}


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    effort: str
    """`name@version`."""
    level: Level
    """With the options applied, and only the models and tools that this run can use."""
    corpus: str | None
    corpus_fingerprint: str | None
    search: str | None
    filters: Filters
    output_schema: dict[str, Any] | None
    instructions: str | None
    inline_skills: tuple[Skill, ...]
    skills_digest: str | None
    roles: dict[str, Role]
    conversation: tuple[tuple[str, str], ...]
    private: bool

    @property
    def model(self) -> str:
        return self.level.models[0]

    @property
    def key(self) -> str:
        """What decides the result. Dollar caps, time, paths and fallback models do not.

        Defaults are left out, so that a release that adds a field keeps the checkpoints that users have paid for.
        """
        fields = self.model_dump(mode="json", exclude=NOT_IN_KEY, exclude_defaults=True)
        fields["level"] |= {"models": self.model, "small_models": self.level.small_models[0]}
        return digest(fields, prompts_digest(self.level.prompts))

    @cached_property
    def skills(self) -> SkillTree:
        if "load_skill" not in self.level.tools:
            return SkillTree([])
        tree = SkillTree.load(self.inline_skills, self.level.skills)
        if unknown := [path for path in self.level.without_skills if path not in tree.by_path]:
            raise InputError(f"without_skills: there is no skill {unknown[0]}. They are {', '.join(tree.by_path)}")
        return tree.offered(self.level.tools, self.level.without_skills)

    def current_skills_digest(self) -> str:
        return digest([skill.model_dump(mode="json") for skill in self.skills.by_path.values()])
