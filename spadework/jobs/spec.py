"""All that defines a job, apart from its rows. It is stored with the job, for `resume` and for other machines."""

from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from spadework.agent.plan import Plan
from spadework.agent.turn import StopReason
from spadework.errors import checked_options
from spadework.keys import digest
from spadework.levels.level import MOST_USD
from spadework.limits import DEFAULT_CAP_USD
from spadework.screening.screener import Screener
from spadework.settings import Rate

RESEARCH_CONCURRENCY = 8
SCREENING_CONCURRENCY = 32
MOST_CONCURRENCY = 1024


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Research(Frozen):
    """Each row is a question."""

    type: Literal["research"] = "research"
    plan: Plan

    @property
    def model(self) -> str:
        return self.plan.model

    @cached_property
    def key(self) -> str:
        return self.plan.key

    @cached_property
    def limits(self) -> dict[str, float]:
        """Those that can cut a row short and are not in its key, by the stop reason that each gives."""
        level = self.plan.level
        return {StopReason.MAX_COST: level.total_cost_usd, StopReason.MAX_TIME: level.max_minutes}


class Screening(Frozen):
    """Each row is a text or, with `pages`, the URL of one."""

    type: Literal["screening"] = "screening"
    instruction: str
    output_schema: dict[str, Any]
    model: str
    pages: bool = False
    max_cost_per_row: float | None = Field(None, ge=0, le=MOST_USD)
    allow_nulls: bool = False

    @cached_property
    def screener(self) -> Screener:
        return Screener(self.instruction, self.output_schema)

    @cached_property
    def text_key(self) -> str:
        return digest(self.screener.key, self.model)

    @cached_property
    def key(self) -> str:
        return digest(self.text_key, "pages") if self.pages else self.text_key


class Layout(Frozen):
    """Where a job's table comes from and goes to."""

    source: str | None = None
    """None for a list or a data frame."""
    encoding: str | None = None
    template: str | None = None
    column: str | None = None
    limit: int | None = Field(None, ge=1)
    out: str | None = None


class JobSpec(Frozen):
    kind: str
    title: str
    work: Research | Screening = Field(discriminator="type")
    layout: Layout = Layout()
    max_cost: float = Field(DEFAULT_CAP_USD, ge=0, le=MOST_USD)
    outer_scopes: tuple[str, ...] = ()
    """Budgets above the job's own, such as a sweep's."""
    concurrency: int = Field(ge=1, le=MOST_CONCURRENCY)
    rate: Rate | None = None
    fresh: bool = False
    max_age_s: float | None = Field(None, ge=0)
    since: float | None = None
    """Research from before this time is stale. Jobs that differ in it are different jobs."""
    tags: tuple[str, ...] = ()

    @classmethod
    def checked(cls, **values: object) -> "JobSpec":
        return checked_options(cls, values)

    @property
    def is_tick(self) -> bool:
        """Whether it is a schedule's, which writes over the table of the tick before."""
        return self.since is not None and self.layout.out is not None

    @property
    def reads_pages(self) -> bool:
        return isinstance(self.work, Screening) and self.work.pages

    def row_key(self, text: str, sample: int = 0) -> str:
        return digest(self.work.key, text, sample)
