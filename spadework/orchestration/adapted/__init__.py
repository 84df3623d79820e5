"""Prefect's client, engine and tasks, adapted so that a run is quick and never depends on its server.

Everything that leans on Prefect's internals is here, which is why the project pins Prefect's minor version.
"""

from spadework.orchestration.loading import load_prefect

load_prefect()
