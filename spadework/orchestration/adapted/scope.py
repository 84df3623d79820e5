"""Choose the server for a call, and apply Spadework's Prefect settings to that call alone."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext, SettingsContext, SyncClientContext, TaskRunContext, get_settings_context
from prefect.settings import Settings, get_current_settings
from pydantic import BaseModel, SecretStr

from spadework.errors import InputError, SpadeworkError
from spadework.orchestration.adapted.link import Link, client_arguments, unreachable
from spadework.orchestration.record import Server
from spadework.orchestration.server import ensure_server
from spadework.settings import variable

Model = TypeVar("Model", bound=BaseModel)

_OVERRIDES = {
    # Prefect's client would wait a minute for a dead server. `Link` decides what is sent again.
    "client": {"max_retries": 0, "server_version_check_enabled": False},
    "cloud": {"enable_orchestration_telemetry": False},
    "results": {"persist_by_default": False, "default_storage_block": None},
}


@dataclass
class Scope:
    link: Link
    server: Server | None  # The private server, if that is the one in use.
    restart_failed: bool = False


current: ContextVar[Scope | None] = ContextVar("spadework-prefect", default=None)
_links: dict[tuple[object, ...], Link] = {}
_lock = threading.Lock()


def named_server() -> Settings | None:
    """Settings that point at the user's own server, or None if the private one is to be used."""
    settings = get_current_settings()
    if scope := current.get():
        return None if scope.server else settings
    if run := TaskRunContext.get() or FlowRunContext.get():  # Its server may be a temporary one that no setting names.
        return _updated(settings, api={"url": str(run.client.api_url).rstrip("/")})
    chosen_in_code = settings.api.url and SettingsContext.__var__.get(None)
    if not chosen_in_code and (url := variable("PREFECT_API_URL")):  # Prefect reads it only once, when imported.
        if not url.startswith(("http://", "https://")):
            raise InputError("PREFECT_API_URL must start with http:// or https://")
        secrets = {"auth_string": variable("PREFECT_API_AUTH_STRING"), "key": variable("PREFECT_API_KEY")}
        given = {name: SecretStr(value) for name, value in secrets.items() if value}
        return _updated(settings, api={"url": url, **given})
    return settings if settings.api.url else None


@contextmanager
def connected(notify: Callable[[str], None]) -> Iterator[Scope]:
    """Within this, Prefect's engines use the shared link to the right server."""
    settings, server = _choose(notify)
    settings, outer = _updated(settings, **_OVERRIDES), current.get()
    with SettingsContext.model_construct(profile=get_settings_context().profile, settings=settings):
        scope = Scope(_link(settings, server), server, restart_failed=bool(outer and outer.restart_failed))
        with SyncClientContext.model_construct(client=scope.link.client), holding(current, scope):
            yield scope


@contextmanager
def own_client(notify: Callable[[str], None]) -> Iterator[SyncPrefectClient]:
    """An ordinary client, with Prefect's own retries. `get_client` within it reaches the same server."""
    settings, server = _choose(notify)
    settings = _updated(settings, client={"server_version_check_enabled": False})
    with SettingsContext.model_construct(profile=get_settings_context().profile, settings=settings):
        client = SyncPrefectClient(**client_arguments(settings, private=server is not None))
        with SyncClientContext.model_construct(client=client):
            try:
                yield client
            except httpx.TransportError as error:
                raise unreachable(client, error) from error
            except httpx.HTTPStatusError as error:
                raise unreachable(client, f"HTTP {error.response.status_code}") from error


@contextmanager
def reporting_link() -> Iterator[Link]:
    """The link of the current run, also of one that Prefect itself started from a deployment."""
    if scope := current.get():
        yield scope.link
    else:
        with connected(lambda _: None) as scope:
            yield scope.link


@contextmanager
def holding(name: ContextVar[Any], value: object) -> Iterator[None]:
    token = name.set(value)
    try:
        yield
    finally:
        name.reset(token)


def flush_all(timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    for link in list(_links.values()):
        link.flush(max(deadline - time.monotonic(), 0))


def _choose(notify: Callable[[str], None]) -> tuple[Settings, Server | None]:
    if settings := named_server():
        return settings, None
    server = _private_server(notify)
    settings = _updated(
        get_current_settings(),
        api={"url": server.api_url, "auth_string": SecretStr(server.auth), "key": None},
        client={"csrf_support_enabled": False, "custom_headers": {}},
        flows={"heartbeat_frequency": None},
        ui_url=server.ui_url,
    )
    return settings, server


def _private_server(notify: Callable[[str], None]) -> Server:
    """A server that died under a running flow is restarted. If that fails, the flow's subflows go unrecorded."""
    outer = current.get()
    if not (outer and outer.server):
        return ensure_server(notify)
    if not outer.restart_failed:
        try:
            return ensure_server(notify)
        except SpadeworkError:
            outer.restart_failed = True
    return outer.server


def _link(settings: Settings, server: Server | None) -> Link:
    key = (settings.api.url, settings.api.auth_string, settings.api.key)
    with _lock:
        if key not in _links:
            _links[key] = Link(settings, private=server is not None)
        link = _links[key]
    if server:
        link.follow(server.process)
    return link


def _updated(model: Model, **changes: Any) -> Model:
    """Prefect's own `temporary_settings` reads every settings file again, which takes longer than a flow."""
    nested = {
        name: getattr(model, name).model_copy(update=change)
        for name, change in changes.items()
        if isinstance(change, dict)
    }
    return model.model_copy(update=changes | nested)
