"""pydantic-ai's model for each provider. The SDKs' retries are off: they would multiply ours and bypass the ledger.

For OpenAI and Anthropic, pydantic-ai still words each request and reads each reply, but the request goes straight to
our HTTP session. Their SDKs' way there walks the whole history and takes more CPU than all the rest of a call.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2
from cachetools import LRUCache, cached
from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model

from spadework.http import JsonReply, request_json


@cache
def vendor_model(provider: str, name: str, key: str | None, base_url: str | None) -> Model:
    # A level asks for the same reasoning of every model, and pydantic-ai sends the nearest that each supports.
    warnings.filterwarnings("ignore", category=exceptions.UnsupportedSettingWarning)
    build = {"openai": _openai, "anthropic": _anthropic}.get(provider)
    model: Any = build(name, key, base_url) if build else _other(provider, name, key)
    # It rewrites every tool's and reply's schema for the vendor, and a job sends the same ones with each row.
    model.customize_request_parameters = cached(LRUCache(64), key=repr)(model.customize_request_parameters)
    return model  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Endpoint:
    """Stands in for the SDK's resource, which is loaded only if more than a plain `create` is asked of it."""

    name: str
    url: str
    headers: Mapping[str, str]
    sdk: Any
    read: Callable[..., object]
    resource: Callable[[], Any]

    async def create(self, **arguments: Any) -> object:
        if arguments.get("stream"):
            return await self.resource().create(**arguments)
        body = {name: value for name, value in arguments.items() if not isinstance(value, self.sdk.Omit)}
        headers = {**self.headers, **(body.pop("extra_headers", None) or {})}
        headers |= {"anthropic-beta": ",".join(betas)} if (betas := body.pop("betas", None)) else {}
        body.pop("timeout", None)  # The caller keeps the time.
        body |= body.pop("extra_body", None) or {}
        reply = await request_json(self.name, self.url, headers=headers, timeout_s=None, body=body)
        if reply.status != 200:
            raise self._status_error(reply)
        return self.read(**reply.body)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.resource(), name)

    def _status_error(self, reply: JsonReply) -> Exception:
        """As the SDK would raise it, for pydantic-ai to classify. OpenAI's SDK takes the envelope off the body."""
        unwrap = self.sdk.__name__ == "openai" and isinstance(reply.body, dict)
        headers = {name: value for name, value in reply.headers.items() if value.isascii()}
        response = httpx2.Response(reply.status, headers=headers, request=httpx2.Request("POST", self.url))
        body = reply.body.get("error", reply.body) if unwrap else reply.body
        return self.sdk.APIStatusError(f"HTTP {reply.status}", response=response, body=body)  # type: ignore[no-any-return]


def _openai(name: str, key: str | None, base_url: str | None) -> Model:
    import openai
    from openai.types.responses import Response
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = openai.AsyncOpenAI(api_key=key, base_url=base_url, max_retries=0)
    url, headers = _url(client, "responses"), _headers(client)
    vars(client)["responses"] = _Endpoint(
        f"openai/{name}", url, headers, openai, Response.construct, lambda: client.copy().responses
    )
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))


def _anthropic(name: str, key: str | None, base_url: str | None) -> Model:
    import anthropic
    from anthropic.types.beta import BetaMessage
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = anthropic.AsyncAnthropic(api_key=key, base_url=base_url, max_retries=0)
    url, headers = _url(client, "v1/messages"), _headers(client)
    vars(client.beta)["messages"] = _Endpoint(
        f"anthropic/{name}", url, headers, anthropic, BetaMessage.construct, lambda: client.copy().beta.messages
    )
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))


def _other(provider: str, name: str, key: str | None) -> Model:
    from pydantic_ai.providers import infer_provider_class

    arguments = {"api_key": key} if key else {}
    model = infer_model(f"{provider}:{name}", lambda known: infer_provider_class(known)(**arguments))
    if hasattr(client := getattr(model, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]
    return model


def _url(client: Any, path: str) -> str:
    return f"{str(client.base_url).rstrip('/')}/{path}"


def _headers(client: Any) -> dict[str, str]:
    """Without those that tell the SDK's makers about this machine."""
    given = client.default_headers | client.auth_headers
    return {name: value for name, value in given.items() if isinstance(value, str) and "Stainless" not in name}
