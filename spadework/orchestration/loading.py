"""Import Prefect without what that import does to its host: reconfigure logging and send analytics."""

import logging
import logging.config
import os
import sys
import threading
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()


@cache
def load_prefect() -> None:
    """Call this before any `from prefect import ...`. Logging that Prefect has already set up is left as it is."""
    with _lock:
        if "prefect.main" not in sys.modules:
            with _overridden(os.environ, "DO_NOT_TRACK", "1"), _logging_kept():
                import prefect.main  # noqa: F401

    from prefect._internal import analytics

    # Defining a flow reports a "milestone" to Prefect's makers, and only the process's environment can forbid it.
    vars(analytics)["try_mark_milestone"] = lambda milestone: False


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Prefect's `dictConfig` closes every open handler and takes over the root logger and uvicorn's."""
    configure = logging.config.dictConfig

    def configure_prefect_alone(config: dict[str, Any]) -> None:
        loggers = {name: value for name, value in config["loggers"].items() if name.partition(".")[0] == "prefect"}
        if "root" in config and not logging.getLogger().handlers:
            # The user's own flows still get Prefect's console output.
            loggers["prefect"] = {**loggers.get("prefect", {}), "handlers": config["root"]["handlers"]}
        with _overridden(vars(logging.config), "_clearExistingHandlers", lambda: None):
            configure({**config, "loggers": loggers, "root": None})

    with _overridden(vars(logging.config), "dictConfig", configure_prefect_alone):
        yield


@contextmanager
def _overridden(values: MutableMapping[str, Any], name: str, value: object) -> Iterator[None]:
    before = values.get(name)
    values[name] = value
    try:
        yield
    finally:
        if before is None:
            del values[name]
        else:
            values[name] = before
