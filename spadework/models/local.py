"""`local/NAME`: any Chat Completions server, such as llama.cpp, vLLM or Ollama.

These servers take the highest request rates, and the format is small, so it is spoken directly: the SDK path costs
several times the CPU per call.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import orjson

from spadework.errors import AccountError, CallError, ContextOverflow, InputError, Throttled, TransientError
from spadework.http import JsonReply, request_json, retry_after_s
from spadework.models.base import Model
from spadework.models.messages import Message, Reply, Request, ToolCall, UserTurn, is_json_object, search_for
from spadework.settings import settings
from spadework.spending.budget import Usage
from spadework.tokens import estimate_tokens

TIME_STRETCH = 10
"""How much longer than a hosted model a local one may take."""
ASSUMED_WINDOW_TOKENS = 32_768
OLLAMA_WINDOW_TOKENS = 4096
OVERFLOW = re.compile(r"context[ _](size|length|window)|maximum context|too long|request too large", re.IGNORECASE)
CALL_MARKUP = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
CITATION = re.compile(r"\[(\d+\]|n\]|source\b)", re.IGNORECASE)
THINKING_MARKUP = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class LocalModel(Model):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        url, key = settings().local_url or "", settings().local_api_key
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{name} needs SPADEWORK_LOCAL_URL to be a whole URL, such as http://127.0.0.1:8080/v1")
        if key and "@" in url:
            raise InputError("Give either SPADEWORK_LOCAL_API_KEY or a password in SPADEWORK_LOCAL_URL, not both")
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._timeout_s = settings().call_timeout_s * TIME_STRETCH
        self._window_tokens = settings().local_window_tokens

    async def send(self, request: Request, max_output_tokens: int) -> Reply:
        body = _body(self.wire_name, request, max_output_tokens)
        reply = await request_json(
            self.name, f"{self._url}/chat/completions", headers=self._headers, timeout_s=self._timeout_s, body=body
        )
        if reply.status != 200:
            raise _failure(self.name, reply)
        try:
            return _grounded(_reply(reply.body, body), request)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise TransientError(
                f"{self.name} sent a reply that is not a chat completion", maybe_billed=True
            ) from error

    async def window_tokens(self) -> int:
        if self._window_tokens is None:
            self._window_tokens = await self._reported_window() or ASSUMED_WINDOW_TOKENS
        return self._window_tokens

    async def _reported_window(self) -> int | None:
        with suppress(CallError, LookupError, TypeError, AttributeError):
            listed = (await request_json(self.name, f"{self._url}/models", headers=self._headers, timeout_s=5)).body
            entry = next((entry for entry in listed["data"] if entry["id"] == self.wire_name), listed["data"][0])
            if entry.get("owned_by") == "library":  # Ollama reports no window, and cuts a longer prompt silently.
                return OLLAMA_WINDOW_TOKENS
            return int(entry.get("max_model_len") or entry["meta"]["n_ctx"])
        return None


def _body(model: str, request: Request, max_output_tokens: int) -> dict[str, Any]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [part for message in request.history for part in _messages(message)]
    body: dict[str, Any] = {"model": model, "messages": messages, "max_tokens": max_output_tokens}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        body["tool_choice"] = "auto" if request.allow_tools else "none"
    if request.schema:
        shape = {"name": "reply", "schema": request.schema, "strict": request.strict}
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    return body


def _messages(message: Message) -> list[dict[str, Any]]:
    if isinstance(message, UserTurn):
        results = [{"role": "tool", "tool_call_id": part.call_id, "content": part.text} for part in message.results]
        return [*results, {"role": "user", "content": message.text}] if message.text else results
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments if is_json_object(call.arguments) else "{}"},
        }
        for call in message.tool_calls
    ]
    # Small models guess the answer beside their first search, and then repeat the guess whatever they find.
    return [
        {"role": "assistant", "content": "", "tool_calls": calls}
        if calls
        else {"role": "assistant", "content": message.text}
    ]


def _reply(completion: Any, body: dict[str, Any]) -> Reply:
    choice = completion["choices"][0]
    text = THINKING_MARKUP.sub("", choice["message"].get("content") or "")
    calls = [_call(call["function"], call.get("id")) for call in choice["message"].get("tool_calls") or ()]
    if "tools" in body and "<tool_call>" in text:  # The server's parser missed it, or was told to expect none.
        calls += [_call_from_markup(markup) for markup in CALL_MARKUP.findall(text)]
        text = CALL_MARKUP.sub("", text)
    if len({call.id for call in calls}) < len(calls):
        calls = [ToolCall(_new_id(), call.name, call.arguments) for call in calls]
    usage = _usage(completion.get("usage")) or Usage(
        estimate_tokens(orjson.dumps(body).decode()), output_tokens=min(estimate_tokens(text), body["max_tokens"])
    )
    return Reply(text.strip(), tuple(calls), usage, cut_off=choice.get("finish_reason") == "length")


def _grounded(reply: Reply, request: Request) -> Reply:
    """Small models answer from memory and invent a citation, so that becomes a search for the question.

    `tool_choice: required` is no cure: Ollama ignores it, and under llama.cpp the model rambles to its output limit.
    """
    if request.needs_evidence and request.allow_tools and not reply.tool_calls and CITATION.search(reply.text):
        return replace(reply, text="", tool_calls=(search_for(request.question),), cut_off=False)
    return reply


def _call(function: dict[str, Any], call_id: str | None = None) -> ToolCall:
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
    return ToolCall(str(call_id or _new_id()), str(function.get("name") or "unnamed"), text)


def _call_from_markup(markup: str) -> ToolCall:
    return _call(orjson.loads(markup)) if is_json_object(markup) else ToolCall(_new_id(), "unnamed", markup)


def _new_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def _usage(usage: dict[str, Any] | None) -> Usage | None:
    if not usage:
        return None
    return Usage(
        input_tokens=int(usage["prompt_tokens"]),
        cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
        output_tokens=int(usage["completion_tokens"]),
        reasoning_tokens=int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0),
    )


def _failure(name: str, reply: JsonReply) -> CallError:
    error = reply.body.get("error", reply.body) if isinstance(reply.body, dict) else reply.body
    message = f"{name} answered {reply.status}: {error.get('message', error) if isinstance(error, dict) else error}"
    if reply.status == 402 or "insufficient_quota" in str(error):
        return AccountError(f"The credit is spent. {message}")
    if reply.status in (401, 403):
        return AccountError(f"The key was refused; check SPADEWORK_LOCAL_API_KEY. {message}")
    if reply.status == 413 or OVERFLOW.search(str(error)):
        return ContextOverflow(message)
    if reply.status == 429:
        return Throttled(message, retry_after_s=retry_after_s(reply.headers))
    if reply.status >= 500 or reply.status == 408:
        return TransientError(message, retry_after_s=retry_after_s(reply.headers))
    return CallError(f"{message}. Check SPADEWORK_LOCAL_URL and the model's name" if reply.status == 404 else message)
