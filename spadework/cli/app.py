"""Every command, by its panel in `--help`."""

from typing import Annotated

import typer

from spadework.cli.commands import ask, care, catalog, evaluation, jobs, ledger, prefect_server, retrieval, serve
from spadework.cli.options import Command

PANELS: dict[str, list[Command]] = {
    "Research": [ask.ask, retrieval.search, retrieval.fetch],
    "Jobs": [jobs.bulk, jobs.screen, jobs.resume, jobs.schedule],
    "Runs and costs": [ledger.runs, ledger.show, ledger.costs, ledger.sql],
    "Evaluation": [
        evaluation.eval_,
        evaluation.tune,
        evaluation.promote,
        evaluation.rollback,
        evaluation.ablate,
        evaluation.watch,
    ],
    "Services": [prefect_server.ui, prefect_server.stop, serve.serve, serve.mcp],
    "Set-up": [care.doctor, care.prune, catalog.levels, catalog.skills],
}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A research agent with checked citations and a budget it cannot exceed.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_root)
    for panel, commands in PANELS.items():
        for command in commands:
            # All that follows the job's name in `schedule` belongs to the job.
            context = {"allow_interspersed_args": command is not jobs.schedule}
            app.command(command.__name__.rstrip("_"), rich_help_panel=panel, context_settings=context)(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"spadework {version('spadework')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Typer reads the options that come before any command from here."""
