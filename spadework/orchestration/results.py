"""Declare Spadework's tasks. Prefect passes their arguments on untouched: it does not walk, hash or copy them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from spadework.orchestration.adapted.task import LiveTask

if TYPE_CHECKING:
    from prefect import Task

P = ParamSpec("P")
R = TypeVar("R")


def checkpointed(name: str, run_name: str) -> Callable[[Callable[P, str]], "Task[P, str]"]:
    """A task whose JSON text is stored under its `key` parameter, and returned without running it the next time.

    `run_name` is a template over the parameters, such as "{label}". A task that raises stores no result.
    """
    return lambda fn: cast(Any, LiveTask(fn, name, run_name, checkpointed=True))


def plain_task(name: str, run_name: str) -> Callable[[Callable[P, R]], "Task[P, R]"]:
    """A task that runs every time."""
    return lambda fn: cast(Any, LiveTask(fn, name, run_name, checkpointed=False))
