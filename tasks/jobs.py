"""A job's task. The journal has a checkpoint for each row, so the chunk needs none."""

from concurrent.futures import Future

from spadework.orchestration.results import plain_task


@plain_task("screen", "{label}")
def screen_chunk(label: str, rows: Future[None]) -> None:
    """The rows are under way already: tasks begin on their threads in no fixed order."""
    rows.result()
