"""`ui` and `stop`."""

from typing import Annotated

from typer import Argument, Option

from spadework.cli.terminal import say, show


def ui(
    run: Annotated[str | None, Argument(help="Open this run's page.")] = None,
    browser: Annotated[bool, Option(help="Open it in a browser.")] = True,
) -> None:
    """Open the Prefect UI, starting the private server if need be."""
    import sys
    import webbrowser

    from spadework.errors import InputError
    from spadework.journal.runs import find_run
    from spadework.orchestration.runtime import client, flow_run_url
    from spadework.orchestration.server import running_server

    flow_run_id = find_run(run).flow_run_id if run else ""
    if flow_run_id is None:
        raise InputError(f"Run {run} has no Prefect flow run")
    with client(say):
        url = flow_run_url(flow_run_id).removesuffix("/flow-run/")
    show(url)
    if (server := running_server()) and url.startswith(server.ui_url):
        show(f"Password: {server.auth}")
    if browser and sys.stdout.isatty():
        webbrowser.open(url)


def stop() -> None:
    """Stop the private Prefect server. It starts again when it is needed."""
    from spadework.orchestration.server import stop_server

    show("Stopped the Prefect server." if stop_server() else "No private Prefect server is running.")
