"""What a job gives back."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel, PrivateAttr

from spadework.errors import InputError
from spadework.jobs.estimate import Estimate
from spadework.jobs.output import Output

if TYPE_CHECKING:
    import pyarrow as pa


class JobResult(BaseModel):
    job_id: str | None = None
    """None for a dry run, which gives only `total` and `estimate`."""
    stop_reason: str | None = None
    total: int
    ok: int = 0
    unverified: int = 0
    errors: int = 0
    pending: int = 0
    reused: int = 0
    oldest_reused_at: datetime | None = None
    cost_usd: float = 0
    saved_usd: float = 0
    out: str | None = None
    notes: list[str] = []
    estimate: Estimate | None = None
    _output: Output | None = PrivateAttr(None)

    @cached_property
    def table(self) -> "pa.Table":
        """One row for each input row, in input order."""
        if self._output is None:
            raise InputError("A dry run has no table")
        return self._output.arrow()
