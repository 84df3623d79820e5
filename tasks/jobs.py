"""A job's task. The journal has a checkpoint for each row, so the chunk needs none."""

from collections.abc import Sequence

from spadework.jobs.screening import RowScreener
from spadework.orchestration.results import plain_task


@plain_task("screen", "{label}")
def screen_chunk(label: str, screener: RowScreener, keys: Sequence[str]) -> None:
    screener.do(keys)
