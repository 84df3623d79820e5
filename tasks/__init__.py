"""Prefect tasks, and the keys that they are checkpointed under."""

from spadework.orchestration.loading import load_prefect

load_prefect()  # Before any module here imports Prefect, which would take over the host's logging.
