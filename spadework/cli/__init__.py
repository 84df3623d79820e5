"""The `spadework` command. Commands parse and print; they import the engine only when they run."""

import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from spadework.cli.app import build_app

FLUSH_TIMEOUT_S = 5
START_UP_S = 3
YOUNG_OBJECTS_PER_COLLECTION = 50_000
"""More than a job's calls in flight hold, so that those are not walked again and again."""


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
