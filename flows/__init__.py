"""Prefect flows: research, jobs and evaluation."""

from spadework.orchestration.loading import load_prefect

load_prefect()  # Before any module here imports Prefect, which would take over the host's logging.
