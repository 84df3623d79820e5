"""A Prefect task that takes live objects and writes its result at once."""

from collections.abc import Iterator
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE, CachePolicy
from prefect.futures import PrefectFutureList
from prefect.serializers import JSONSerializer
from prefect.transactions import Transaction
from prefect.utilities.annotations import quote, unmapped

from spadework.orchestration.adapted.scope import holding
from spadework.orchestration.adapted.storage import result_storage
from spadework.orchestration.text import MAX_NAME_CHARS, sendable


class LiveTask(Task[..., Any]):
    """Outside any transaction, since a task within another's keeps its result only if the outer one succeeds."""

    cache_policy: Any

    def __init__(self, fn: Any, name: str, run_name: str, *, checkpointed: bool) -> None:
        super().__init__(
            fn,
            name=name,
            task_run_name=_namer(run_name),
            retries=0,
            refresh_cache=False,
            cache_result_in_memory=False,
            cache_policy=NO_CACHE,
            persist_result=checkpointed,
            # The default decoder imports whatever class a stored text names.
            result_serializer=JSONSerializer(object_decoder=None),
        )
        if checkpointed:  # Set here, where the user's `disable_caching` setting cannot make a resumed run pay again.
            self.cache_policy = CachePolicy.from_cache_key_fn(lambda _, parameters: parameters["key"])

    @property
    def result_storage(self) -> Any:
        """Looked up for each run, as the home can change while a process lives."""
        return result_storage()

    @result_storage.setter
    def result_storage(self, _: object) -> None:
        """`Task.__init__` assigns it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with holding(Transaction.__var__, None):
            return super().__call__(*map(_quoted, args), **_quoted_values(kwargs))

    def submit(self, *args: Any, **kwargs: Any) -> Any:
        with holding(Transaction.__var__, None):
            return super().submit(*map(_quoted, args), **_quoted_values(kwargs))

    def map(self, *args: Any, **kwargs: Any) -> Any:
        """One run for each item of the lists, tuples, ranges and iterators. Every run gets the other arguments."""
        arguments: dict[int | str, Any] = dict(enumerate(args)) | kwargs
        mapped = {name: value for name, value in arguments.items() if _is_mapped(value)}
        if not mapped:
            raise TypeError(f"{self.name}.map needs a list to map over")
        shared = {name: value.unwrap() if isinstance(value, unmapped) else value for name, value in arguments.items()}
        calls = [shared | dict(zip(mapped, items, strict=True)) for items in zip(*mapped.values(), strict=True)]
        return PrefectFutureList(  # type: ignore[abstract]
            [self.submit(*(call[i] for i in range(len(args))), **{n: call[n] for n in kwargs}) for call in calls]
        )


def _namer(template: str) -> Any:
    return lambda parameters: sendable(template.format(**parameters), MAX_NAME_CHARS)


def _is_mapped(value: object) -> bool:
    return isinstance(value, list | tuple | range | Iterator) and not isinstance(value, unmapped)


def _quoted(value: object) -> object:
    return value if isinstance(value, str | quote) else quote(value)


def _quoted_values(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: value if name in ("return_state", "wait_for") else _quoted(value) for name, value in kwargs.items()}
