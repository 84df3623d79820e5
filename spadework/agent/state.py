"""One agent: its task, its history and what it has left."""

import threading
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from spadework.agent.control import Control, TimeUp
from spadework.agent.run import Run, Team
from spadework.agent.skills import SkillTree
from spadework.agent.turn import Turn
from spadework.journal.events import EventType
from spadework.models.base import Model
from spadework.models.catalog import model_named
from spadework.models.messages import Message, ToolResult, ToolSpec, text_of
from spadework.prompts import render
from spadework.retrieval.seen import Seen
from spadework.spending.budget import Account, spent_nanos
from spadework.spending.money import to_usd
from spadework.tokens import count_tokens

if TYPE_CHECKING:
    from spadework.evidence.fields import FieldSet
    from spadework.tools.base import Tool

T = TypeVar("T")

ANSWER_TIME_SHARE = 0.2
LONGEST_ANSWER_S = 600
COMPACT_AT_WINDOW_SHARE = 0.65


@dataclass(eq=False)
class Agent:
    run: Run
    team: Team
    name: str
    task: str
    tools: "dict[str, Tool[Any, Any]]"
    models: tuple[str, ...]
    max_steps: int
    deadline: float
    """A `time.monotonic()` value, by which the answer is written."""
    control: Control
    instructions: str = ""
    parent: "Agent | None" = None
    fields: "FieldSet | None" = None

    history: list[Message] = field(default_factory=list)
    last: Turn | None = None
    results: tuple[ToolResult, ...] = ()
    """Of the last turn's calls. The model has yet to see them."""
    turns: int = 0
    steps: int = 0
    complaints: int = 0
    compactions: int = 0
    notes: str = ""
    history_tokens: int = 0
    out_of_money: bool = False
    seen: Seen = field(default_factory=Seen)
    done: set[str] = field(default_factory=set)
    skills: list[str] = field(default_factory=list)
    failed_searches: list[str] = field(default_factory=list)
    sandbox: str | None = None
    """The digest of the sandbox's last good state."""
    checkpoints: dict[str, dict[str, Any]] = field(default_factory=dict)
    children: "dict[str, Agent]" = field(default_factory=dict)
    work: Future[None] | None = None
    """Set while a child's thread runs."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        answer_s = min((self.deadline - time.monotonic()) * ANSWER_TIME_SHARE, LONGEST_ANSWER_S)
        self.work_deadline = self.deadline - max(answer_s, 0)
        if self.run.plan.level.preload_skills:
            self.tools = {name: tool for name, tool in self.tools.items() if name != "load_skill"}

    @cached_property
    def system(self) -> str:
        """Fixed for the agent's life, as is `specs`: prompt caches need that, and Claude refuses anything else."""
        plan, skills = self.run.plan, self.skill_tree
        return self.prompt(
            "system",
            tools=self.tools,
            skills=skills.children() if "load_skill" in self.tools else [],
            preloaded=skills.by_path.values() if plan.level.preload_skills else [],
            roles=plan.roles.values() if "spawn_agent" in self.tools else [],
            instructions="\n\n".join(filter(None, [plan.instructions, self.instructions])),
        )

    @cached_property
    def skill_tree(self) -> SkillTree:
        return self.run.plan.skills.offered(self.tools, ())

    @cached_property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec_for(self.run.library) for tool in self.tools.values()]

    @cached_property
    def fixed_tokens(self) -> int:
        return count_tokens(self.system) + count_tokens(orjson.dumps(self.specs).decode())

    @property
    def step(self) -> int:
        """The number of the turn whose calls are running, as the ledger and the UI show it."""
        return self.turns

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def read_upto(self) -> int:
        return self.last.read_upto if self.last else 0

    @property
    def small_model(self) -> Model:
        return model_named(self.run.plan.level.small_models[0])

    def steps_left(self) -> int:
        return min(self.max_steps - self.steps, self.team.left("steps"))

    def compact_at_tokens(self, window_tokens: int) -> int:
        return min(self.run.plan.level.compact_at_tokens, int(window_tokens * COMPACT_AT_WINDOW_SHARE))

    def step_tokens(self) -> int:
        """How much one step's results may add to the context."""
        assert self.last
        return min(self.last.window_tokens // 8, self.run.plan.level.compact_at_tokens // 3)

    def prompt(self, name: str, /, **values: object) -> str:
        return render(self.run.plan.level.prompts, name, **values)

    def account(self, *, tool: str | None = None, purpose: str | None = None, step: int | None = None) -> Account:
        """Every call leaves what the team's answers need. An answer may use its own share."""
        holdbacks = dict(self.team.holdbacks)
        keep = sum(holdbacks.values()) - (holdbacks.get(self.name, 0) if purpose == "answer" else 0)
        return Account(
            self.run.run_id,
            self.team.scopes,
            job_id=self.run.job_id,
            effort=self.run.plan.effort,
            agent=self.name,
            step=step or self.step,
            skill=self.skills[-1] if self.skills else None,
            tool=tool,
            purpose=purpose,
            keep_nanos=0 if purpose == "answer" and self.parent is None else keep,
        )

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """For all work but the answer, which has the last of the time to itself."""
        return self.control.wait(coroutine, self.work_deadline)

    def check_time(self) -> None:
        self.control.check()
        if time.monotonic() >= self.work_deadline:
            raise TimeUp("The time limit was reached")

    def emit(self, type: EventType, position: object = None, **data: Any) -> None:
        self.run.emit(self.name, self.step, type, position, **data)

    def accept(self, turn: Turn) -> None:
        """Apply a turn, whether it was just taken or is replayed."""
        self.turns += 1
        if turn.notes is not None:
            self.emit(EventType.COMPACTION, overflow=bool(self.last and turn.window_tokens < self.last.window_tokens))
            self.history, self.history_tokens, self.seen, self.done = [], 0, Seen(), set()
            self.notes = turn.notes
            self.compactions += 1
        usage = turn.reply.usage
        counted = self.history_tokens + count_tokens(text_of(turn.sent)) + count_tokens(text_of(turn.reply))
        self.history_tokens = max(counted, usage.input_tokens + usage.output_tokens - self.fixed_tokens)
        self.history += [turn.sent, turn.reply]
        self.last, self.results = turn, ()
        self.team.holdbacks[self.name] = turn.holdback_nanos
        self.steps += turn.took_step
        self.complaints += turn.complaint is not None
        context_tokens = usage.input_tokens or self.fixed_tokens + counted
        spent_usd = to_usd(spent_nanos(self.run.run_id))
        facts = {"cut_off": turn.reply.cut_off, "final": turn.answer is not None, "spent_usd": spent_usd}
        self.emit(EventType.TURN, context_tokens=context_tokens, **facts)
