"""Hosted models through pydantic-ai: OpenAI's Responses, Anthropic's Messages, and every other provider it knows."""

import asyncio
from functools import lru_cache
from typing import cast

import httpx2
import orjson
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from spadework.errors import AccountError, CallError, ContextOverflow, InputError, Throttled, TransientError
from spadework.models.base import Model
from spadework.models.catalog import KEY_VARIABLES
from spadework.models.messages import Message, Reply, Request, ToolCall, UserTurn, is_json_object
from spadework.models.vendors import vendor_model
from spadework.settings import settings, variable
from spadework.spending.budget import Usage

VENDOR_SETTINGS: dict[str, dict[str, object]] = {
    "openai": {"openai_store": False},
    "anthropic": {"anthropic_cache": True},
}


class HostedModel(Model):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        key_variable = KEY_VARIABLES.get(self.provider, f"{self.provider.upper()}_API_KEY")
        self._key_hint = f"check {key_variable}"
        self._timeout_s = settings().call_timeout_s
        key = variable(key_variable)
        if self.provider in KEY_VARIABLES and not key:
            raise InputError(f"{name} needs a key: set {key_variable}")
        if key and not (key.isascii() and key.isprintable()):
            raise InputError(f"{key_variable} holds characters that no key has; paste it again")
        try:
            self._model = vendor_model(
                self.provider, self.wire_name, key, variable(f"{self.provider.upper()}_BASE_URL")
            )
        except (exceptions.UserError, ImportError, ValueError) as error:
            raise InputError(f"Cannot use {name}: {' '.join(str(error).split())}") from error

    async def send(self, request: Request, max_output_tokens: int) -> Reply:
        try:
            async with asyncio.timeout(self._timeout_s):
                response = await model_request(
                    self._model,
                    _history(request),
                    model_settings=self._settings(request, max_output_tokens),
                    model_request_parameters=self._parameters(request),
                    instrument=False,
                )
        except TimeoutError as error:
            message = f"{self.name} did not answer within {self._timeout_s:.0f} s"
            raise TransientError(message, maybe_billed=True) from error
        except exceptions.ModelAPIError as error:
            raise self._failure(error) from error
        except exceptions.UserError as error:
            raise CallError(f"{self.name} cannot take this request: {error}") from error
        except (exceptions.AgentRunError, AttributeError, TypeError, ValueError) as error:
            message = f"{self.name} sent a reply that cannot be read ({type(error).__name__}: {error})"
            raise TransientError(message, maybe_billed=True) from error
        return _reply(response, keep_raw=bool(request.tools))

    def _settings(self, request: Request, max_output_tokens: int) -> ModelSettings:
        values = VENDOR_SETTINGS.get(self.provider, {}) | {
            "max_tokens": max_output_tokens,
            "thinking": False if request.reasoning == "none" else request.reasoning,
            "timeout": self._timeout_s,
        }
        if request.tools and not request.allow_tools:
            values["tool_choice"] = "none"
        if not request.tools:  # A one-off prompt is never read again, and writing it to the cache costs extra.
            values.pop("anthropic_cache", None)
        return cast(ModelSettings, values)

    def _parameters(self, request: Request) -> ModelRequestParameters:
        is_enforced = request.strict and self._model.profile.get("supports_json_schema_output")
        return _parameters(orjson.dumps([request.tools, request.schema if is_enforced else None]))

    def _failure(self, error: exceptions.ModelAPIError) -> CallError:
        detail = error.body.get("error", error.body) if isinstance(error.body, dict) else None
        said = str(detail.get("message", detail) if isinstance(detail, dict) else detail or error.message)
        message = f"{self.name}: {said}"
        match error:
            case exceptions.ModelAuthenticationError():
                return AccountError(f"{self.name} refused the key; {self._key_hint}")
            case exceptions.ModelQuotaExceededError():
                return AccountError(f"The credit is spent. {message}")
            case exceptions.ModelContextWindowExceededError() | exceptions.ModelHTTPError(status_code=413):
                return ContextOverflow(message)
            case exceptions.ModelRateLimitError() if "too large" in said:  # Larger than the allowance per minute.
                return ContextOverflow(message)
            case exceptions.ModelRateLimitError():
                return Throttled(message, retry_after_s=error.retry_after)
            case exceptions.ModelRequestRejectedError():
                return CallError(message)
            case exceptions.ModelConnectionError():
                return TransientError(message, maybe_billed=not _never_connected(error))
            case exceptions.ModelHTTPError():
                return TransientError(message, retry_after_s=error.retry_after)
        return TransientError(message, maybe_billed=True)


def _never_connected(error: BaseException | None) -> bool:
    is_refusal = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
    return error is not None and (is_refusal or _never_connected(error.__cause__))


@lru_cache(maxsize=64)
def _parameters(tools_and_schema: bytes) -> ModelRequestParameters:
    """From JSON, so that no part stands in a schema twice: pydantic-ai rewrites each part in place."""
    specs, schema = orjson.loads(tools_and_schema)
    tools = [
        ToolDefinition(name=spec["name"], description=spec["description"], parameters_json_schema=spec["parameters"])
        for spec in specs
    ]
    if schema is None:
        return ModelRequestParameters(function_tools=tools)
    shape = OutputObjectDefinition(schema, name="reply", strict=True)
    return ModelRequestParameters(function_tools=tools, output_mode="native", output_object=shape)


def _history(request: Request) -> list[messages.ModelMessage]:
    system = [messages.ModelRequest([messages.SystemPromptPart(request.system)])] if request.system else []
    return [*system, *map(_message, request.history)]


def _message(message: Message) -> messages.ModelMessage:
    if isinstance(message, UserTurn):
        results = [messages.ToolReturnPart(part.name, part.text, part.call_id) for part in message.results]
        return messages.ModelRequest([*results, messages.UserPromptPart(message.text)] if message.text else results)
    if message.raw:
        return _parsed(message.raw)
    calls = [messages.ToolCallPart(call.name, call.arguments, call.id) for call in message.tool_calls]
    text = [messages.TextPart(message.text)] if message.text else []
    return _mended(messages.ModelResponse([*text, *calls]))


@lru_cache(maxsize=2048)
def _parsed(raw: str) -> messages.ModelMessage:
    return messages.ModelMessagesTypeAdapter.validate_json(raw)[0]


def _mended(response: messages.ModelResponse) -> messages.ModelResponse:
    for part in response.tool_calls:
        if isinstance(part.args, str) and not is_json_object(part.args):
            part.args = "{}"
    return response


def _reply(response: messages.ModelResponse, *, keep_raw: bool) -> Reply:
    calls = tuple(
        ToolCall(
            part.tool_call_id, part.tool_name, part.args if isinstance(part.args, str) else part.args_as_json_str()
        )
        for part in response.tool_calls
    )
    used = response.usage
    reasoning_tokens = used.details.get("reasoning_tokens") or used.details.get("thinking_tokens", 0)
    usage = Usage(
        used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens, reasoning_tokens
    )
    raw = messages.ModelMessagesTypeAdapter.dump_json([_mended(response)]).decode() if keep_raw else None
    return Reply((response.text or "").strip(), calls, usage, cut_off=response.finish_reason == "length", raw=raw)
