"""Spreading a job over the workers of a Prefect work pool."""

from collections.abc import Callable

from prefect.exceptions import ObjectNotFound

from spadework.agent.control import Control
from spadework.errors import InputError
from spadework.orchestration.runtime import client

DEPLOYMENT = "spadework-shard/shard"
MOST_SHARDS = 256


def launcher(shards: int, control: Control) -> Callable[[str], None]:
    """Checks that shards can start, and returns what starts them. The job's own process works beside them."""
    if not 0 < shards <= MOST_SHARDS:
        raise InputError(f"The number of shards runs from 1 to {MOST_SHARDS}, not {shards}")
    with client(control.notify) as prefect:
        try:
            deployment = prefect.read_deployment_by_name(DEPLOYMENT)
        except ObjectNotFound:
            raise InputError(f"Shards need the deployment {DEPLOYMENT}: run `prefect deploy --all`") from None

    def launch(job_id: str) -> None:
        with client(control.notify) as prefect:
            for shard in range(shards):
                parameters = {"job_id": job_id, "shard": shard, "shards": shards}
                prefect.create_flow_run_from_deployment(deployment.id, parameters=parameters, tags=[f"job {job_id}"])
        control.notify(f"Started {shards} shards of job {job_id}")

    return launch
