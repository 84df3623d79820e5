"""What one model turn leaves in the journal. Replaying a run's turns rebuilds its agents exactly."""

from enum import StrEnum

from pydantic import BaseModel

from spadework.models.messages import Reply, UserTurn


class StopReason(StrEnum):
    FINISHED = "finished"
    MAX_STEPS = "max_steps"
    MAX_TOOL_CALLS = "max_tool_calls"
    MAX_COST = "max_cost"
    MAX_TIME = "max_time"
    MAX_OUTPUT_TOKENS = "max_output_tokens"


class Refusal(StrEnum):
    UNKNOWN = "unknown"
    MALFORMED = "malformed"
    REPEATED = "repeated"
    EXCESS = "excess"


class PlannedCall(BaseModel):
    """A tool call, as far as it will be carried out."""

    call_id: str
    tool: str
    arguments: str = "{}"
    items: list[str] = []
    """The queries, URLs or other subjects that were admitted. Each counts as one tool call."""
    refusals: dict[Refusal, str] = {}


class Turn(BaseModel):
    sent: UserTurn
    reply: Reply
    notes: str | None = None
    """Set when the history was compacted: `sent` then starts a new one."""
    window_tokens: int
    read_upto: int
    holdback_nanos: int = 0
    """What the step's calls must leave for the answer."""
    stop: StopReason | None = None
    """Set when the turn had to be the answer."""
    calls: list[PlannedCall] = []
    took_step: bool = False
    answer: str | None = None
    quoted: bool = False
    """No model could answer within the limits, so the answer quotes the sources."""
    complaint: str | None = None
    """Why the reply, which was meant as the answer, must be written again."""
