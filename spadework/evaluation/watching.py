"""Which models the providers offer, and which of them a watch has not dealt with yet."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from spadework.errors import CallError, InputError, SpadeworkError
from spadework.evaluation.records import write_text
from spadework.http import request_json
from spadework.models.catalog import KEY_VARIABLES, is_configured, model_named
from spadework.models.completion import complete
from spadework.models.messages import Request, ToolSpec, UserTurn
from spadework.settings import home, settings, variable
from spadework.spending.budget import Account

PROVIDERS = ("openai", "anthropic", "local")
TIMEOUT_S = 30
PROBE_TOKENS = 64
PROBE_TOOL = ToolSpec("noop", "Does nothing.", {"type": "object", "properties": {}})

Outcome = Literal["recorded", "unpriced", "uncallable", "postponed", "lost", "passed", "promoted", "unreachable"]


class Sighting(BaseModel):
    """What a watch did about one model or, for `recorded` and `unreachable`, one provider."""

    subject: str
    outcome: Outcome
    detail: str = ""
    sweep_id: str | None = None


class Seen(BaseModel):
    key: str
    models: dict[str, list[str]] = {}
    """By provider. One that is missing has never been listed."""

    def add(self, provider: str, names: list[str]) -> None:
        self.models[provider] = sorted({*self.models.get(provider, ()), *names})
        write_text(_path(self.key), self.model_dump_json(indent=2))


@contextmanager
def watching(key: str) -> Iterator[Seen]:
    """What this watch has seen, locked against a second run of it."""
    path = _path(key)
    path.parent.mkdir(exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SpadeworkError("This model watch is already running in another process") from None
    try:
        yield _read(key)
    finally:
        lock.release()


def configured_providers() -> list[str]:
    if providers := [provider for provider in PROVIDERS if is_configured(f"{provider}/")]:
        return providers
    raise InputError("There is no provider to watch: set OPENAI_API_KEY, ANTHROPIC_API_KEY or SPADEWORK_LOCAL_URL")


async def list_models(provider: str) -> list[str]:
    url, headers = _endpoint(provider)
    params = {"limit": "1000"} if provider == "anthropic" else None  # Its largest page; the default is 20.
    reply = await request_json(provider, url, headers=headers, timeout_s=TIMEOUT_S, params=params)
    if reply.status != 200:
        raise CallError(f"{provider} answered {reply.status} when asked for its models")
    try:
        return sorted({f"{provider}/{entry['id']}" for entry in reply.body["data"]})
    except (LookupError, TypeError) as error:
        raise CallError(f"{provider} sent a reply that is not a list of models") from error


async def probe(account: Account, model: str) -> None:
    """One tiny call. Listings also hold speech, image and embedding models, which refuse a chat with tools."""
    await complete(account, model_named(model), Request("", [UserTurn("Say OK.")], PROBE_TOKENS, tools=[PROBE_TOOL]))


def _endpoint(provider: str) -> tuple[str, Mapping[str, str]]:
    if provider == "local":
        secret = settings().local_api_key
        base, key = settings().local_url or "", secret.get_secret_value() if secret else ""
    else:
        base, key = variable(f"{provider.upper()}_BASE_URL") or "", variable(KEY_VARIABLES[provider]) or ""
    if provider == "anthropic":
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        return f"{(base or 'https://api.anthropic.com').rstrip('/')}/v1/models", headers
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return f"{(base or 'https://api.openai.com/v1').rstrip('/')}/models", headers


def _path(key: str) -> Path:
    return home() / "watch" / f"{key}.json"


def _read(key: str) -> Seen:
    path = _path(key)
    try:
        return Seen.model_validate_json(path.read_bytes()) if path.exists() else Seen(key=key)
    except ValidationError as error:
        raise InputError.invalid(str(path), error) from error
