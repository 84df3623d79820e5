"""The `spadework` command. Commands parse and print; they import the engine only when they run."""

import gc
import importlib
import os
import pkgutil
import signal
import sys
import threading
from contextlib import suppress
from itertools import product
from typing import NoReturn

import typer

from spadework.cli import commands

PANELS = ("Research", "Jobs", "Runs and costs", "Evaluation", "Services", "Set-up")
FLUSH_TIMEOUT_S = 5
START_UP_S = 3
YOUNG_OBJECTS_PER_COLLECTION = 5000


def build_app() -> typer.Typer:
    """Each module in `commands/` lists its functions in `COMMANDS`, by help panel."""
    app = typer.Typer(
        help="A research agent with checked citations and a budget it cannot exceed.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    names = [f"{commands.__name__}.{found.name}" for found in pkgutil.iter_modules(commands.__path__)]
    for panel, module in product(PANELS, map(importlib.import_module, names)):
        for function in module.COMMANDS.get(panel, ()):
            name = function.__name__.rstrip("_")
            context = getattr(module, "CONTEXT", {}).get(name)
            app.command(name, rich_help_panel=panel, context_settings=context)(function)
    return app


def main() -> NoReturn:
    gc.disable()  # Imports make a great many objects, and almost no garbage.
    timer = threading.Timer(START_UP_S, _collect_from_now_on)
    timer.daemon = True
    timer.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _leave(run(sys.argv[1:]))


def _collect_from_now_on() -> None:
    gc.freeze()  # What was imported stays, so collections need not walk it.
    gc.set_threshold(YOUNG_OBJECTS_PER_COLLECTION, 5, 5)
    gc.enable()


def run(arguments: list[str]) -> int:
    """Exit status: 0 done, 1 failed or rows left undone, 2 bad usage or input."""
    try:
        build_app()(arguments, prog_name="spadework")
    except SystemExit as exit:
        return exit.code if isinstance(exit.code, int) and exit.code != 130 else int(bool(exit.code))
    except Exception as error:
        from spadework.cli.terminal import say
        from spadework.errors import InputError, SpadeworkError
        from spadework.redaction import redact

        if not isinstance(error, SpadeworkError | OSError):
            raise
        say(f"Error: {redact(' '.join(str(error).split()))}")
        return 2 if isinstance(error, InputError) else 1
    return 0


def _leave(status: int) -> NoReturn:
    """Everything is stored by now. Tearing down Prefect's and the SDKs' modules would only add to the wait."""
    if runtime := sys.modules.get("spadework.orchestration.runtime"):
        with suppress(KeyboardInterrupt):
            runtime.finish(FLUSH_TIMEOUT_S)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            status = status or 1
    os._exit(status)
