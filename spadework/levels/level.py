"""One version of an effort level."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from spadework.documents import Several
from spadework.errors import InputError
from spadework.models.messages import Reasoning

MOST_USD = 1_000_000
MOST_CALLS = 1_000_000


class Level(BaseModel):
    """A released version relies on these defaults too, so they never change."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    models: Several = Field(min_length=1, description="The first whose key is set; the others are fallbacks")
    small_models: Several = Field((), description="For extraction and summaries; `models` if empty")
    reasoning: Reasoning = Field("none", description="none, minimal, low, medium, high or xhigh")
    max_steps: NonNegativeInt = Field(le=MOST_CALLS, description="Rounds of tool calls; the answer comes on top")
    max_tool_calls: NonNegativeInt = Field(le=MOST_CALLS, description="Each query and each URL counts as one")
    max_cost_usd: float = Field(ge=0, le=MOST_USD, description="The cap; for each researcher, if there are several")
    max_minutes: float = Field(gt=0, le=100_000, description="Ten times as long for a local model")
    max_output_tokens: int = Field(16_000, ge=16, description="For one model call, reasoning included")
    compact_at_tokens: int = Field(60_000, ge=1000, description="Sooner in a small window")
    tools: Several = Field(description="What the agent is offered")
    search_results: int = Field(10, ge=1, le=50, description="Hits for one query")
    search_tokens: int = Field(4000, ge=100, description="Snippets for one `web_search` call")
    search_page_tokens: int | None = Field(None, ge=20, description="Snippets for one hit")
    fetch_urls: PositiveInt | None = Field(None, description="URLs in one `fetch_url` call")
    fetch_tokens: int = Field(1000, ge=100, description="Passages that the ranker keeps of one page")
    extraction: Literal["model", "ranker", "none"] = Field(
        "model", description="What narrows a page: model, ranker or none"
    )
    reminders: bool = Field(True, description="Tell the model what is left as a limit nears")
    skills: Several = Field(
        ("close-reading", "multi-hop", "single-fact", "verification", "wide-search"),
        description="The built-in skills on offer, by folder. Your own are always offered",
    )
    preload_skills: bool = Field(False, description="Put every skill in the prompt from the start")
    without_skills: Several = Field((), description="Skills to leave out, with their children")
    max_sandbox_calls: NonNegativeInt = Field(10_000, description="Searches, fetches and extractions made by code")
    script_seconds: float = Field(30, gt=0, le=3600, description="Computing time for one script, waits excluded")
    max_children: NonNegativeInt = Field(20, description="Child agents in all")
    max_depth: NonNegativeInt = Field(2, description="Generations of child agents")
    researchers: PositiveInt = Field(1, le=10, description="With more than one, a merger writes the answer")
    merger_share: float = Field(0.5, gt=0, description="The merger's cap, as a share of one researcher's")
    prompts: str = Field("v1", pattern=r"^\w+$", description="The set of prompt files")

    @property
    def shares(self) -> float:
        return self.researchers + self.merger_share if self.researchers > 1 else 1

    @property
    def total_cost_usd(self) -> float:
        return round(self.max_cost_usd * self.shares, 9)

    def changed(self, fields: Mapping[str, object]) -> "Level":
        try:
            return Level.model_validate(self.model_dump() | dict(fields))
        except ValidationError as error:
            raise InputError.invalid("Bad level setting", error) from error
