"""Loading a skill's instructions, which also reveals its children."""

from collections.abc import Sequence

from spadework.journal.events import EventType
from spadework.tokens import count_tokens
from spadework.tools.base import Arguments, Outcome, Shown, Text, Tool, ToolJob


class SkillName(Arguments):
    name: Text


class LoadSkill(Tool[SkillName, str]):
    """Load a skill's instructions, and list the skills under it."""

    name = "load_skill"
    arguments = SkillName
    inline = True

    def items(self, arguments: SkillName) -> list[str]:
        return [arguments.name]

    def perform(self, job: ToolJob[SkillName]) -> Outcome[str]:
        agent, tree = job.agent, job.agent.skill_tree
        if (skill := tree.find(job.item)) is None:
            known = [child.path for path in ["", *agent.skills] for child in tree.children(path)]
            return Outcome(error=f"There is no such skill. The skills are: {', '.join(known)}.")
        if skill.path in agent.skills:
            return Outcome(error="That skill is loaded already. Follow it.")
        assert agent.last
        tokens = sum(count_tokens(tree.by_path[path].instructions) for path in [*agent.skills, skill.path])
        if agent.fixed_tokens + tokens > agent.compact_at_tokens(agent.last.window_tokens) * 0.7:
            return Outcome(error="There is no room for that skill in the context. Carry on without it.")
        return Outcome(skill.path)

    def present(self, done: Sequence[tuple[ToolJob[SkillName], Outcome[str]]]) -> Shown:
        [(job, outcome)] = done
        if outcome.value is None:
            return super().present(done)
        tree = job.agent.skill_tree
        job.agent.skills.append(outcome.value)
        job.agent.emit(EventType.SKILL_LOADED, outcome.value, skill=outcome.value)
        return Shown(tree.disclosed(outcome.value))
