"""Each model API's requests, replies and refusals."""

import hashlib
import json
from typing import ClassVar
from uuid import uuid4

from aiohttp import web


class Refused(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Refused(message, status)


def is_json(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def text_in(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def check_strict(node, forbidden):
    """The rules of a schema that the vendor enforces."""
    require("type" in node or "anyOf" in node, f"a schema must have a type: {node}")
    require(node.keys().isdisjoint(forbidden), f"a keyword is not supported: {node}")
    if node.get("type") == "object":
        require(node.get("additionalProperties") is False, "additionalProperties must be false")
        require(node.get("required") == list(node["properties"]), "every property must be required")
    items = [node["items"]] if node.get("type") == "array" else []
    for child in [*node.get("anyOf", ()), *node.get("properties", {}).values(), *items]:
        check_strict(child, forbidden)


def summary(body, system, texts, results, turn, tools, max_tokens):
    choice = body.get("tool_choice")
    may_use_tools = bool(tools) and choice not in ("none", {"type": "none"})
    require(isinstance(max_tokens, int) and max_tokens >= 16, "the output limit must be at least 16")
    if shape := body.get("text", {}).get("format", {}).get("schema"):
        check_strict(shape, ("oneOf", "allOf", "not", "default", "uniqueItems"))
    if shape := body.get("output_config", {}).get("format", {}).get("schema"):
        check_strict(shape, ("oneOf", "not", "minimum", "maximum", "minLength", "maxLength", "maxItems"))
    parts = {"system": system, "texts": texts, "results": results, "turn": turn, "tools": tools}
    return parts | {"may_use_tools": may_use_tools, "max_tokens": max_tokens}


class Chat:
    needs_key = False
    faults: ClassVar = {
        "bad key": (401, "invalid_api_key", "Incorrect API key provided: {key}"),
        "no credit": (429, "insufficient_quota", "You exceeded your current quota"),
        "throttled": (429, "rate_limit_exceeded", "Rate limit reached"),
        "down": (503, "server_error", "The server is unavailable"),
        "overflow": (400, "context_length_exceeded", "Your input exceeds the context window of this model"),
        "over allowance": (429, "rate_limit_exceeded", "Request too large for this model on tokens per min"),
    }

    def error(self, status, code, message):
        return web.json_response({"error": {"message": message, "type": code, "code": code}}, status=status)

    def read(self, body):
        messages, waiting = body["messages"], set()
        require(all(message["role"] != "system" for message in messages[1:]), "only one system message")
        for message in messages:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool result has no call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "a tool call has no result")
            for call in message.get("tool_calls", ()):
                require(is_json(call["function"]["arguments"]), "Failed to parse tool call arguments as JSON", 500)
                waiting.add(call["id"])
        require(not waiting, "a tool call has no result")

        def by(*roles):
            return [text_in(message.get("content")) for message in messages if message["role"] in roles]

        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or 4096
        texts = by("user", "assistant", "tool")
        return summary(body, "".join(by("system")), texts, by("tool"), len(by("assistant")), tools, limit)

    def write(self, body, said, input_tokens, output_tokens):
        calls = [
            {"id": use.id, "type": "function", "function": {"name": use.name, "arguments": use.arguments}}
            for use in said.uses
        ]
        message = {"role": "assistant", "content": said.text} | ({"tool_calls": calls} if calls else {})
        finish = "length" if said.cut_off else "tool_calls" if calls else "stop"
        usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage | {"total_tokens": input_tokens + output_tokens},
        }


class Responses(Chat):
    needs_key = True

    def read(self, body):
        effort = body.get("reasoning", {}).get("effort", "medium")
        require(body.get("store") is False, "this account may not store responses")
        require(effort != "minimal" and (effort != "none" or "-sol" not in body["model"]), "unsupported effort")
        require(effort == "none" or not body.keys() & {"temperature", "top_p"}, "unsupported with reasoning")
        waiting, texts, results, turn, reasoned, replying = set(), [], [], 0, False, False
        system = body.get("instructions") or ""
        for item in body["input"]:
            kind = item.get("type", "message")
            is_reply = kind in ("reasoning", "function_call") or item.get("role") == "assistant"
            turn, reasoned, replying = turn + (is_reply and not replying), reasoned and is_reply, is_reply
            if kind == "reasoning":
                require(item.get("encrypted_content") == f"secret-{item['id']}", "reasoning item not found")
                reasoned = True
            elif kind == "function_call":
                require(is_json(item["arguments"]), "invalid function call arguments")
                require(reasoned or not item.get("id", "").startswith("fc_r"), "a call lacks its reasoning item")
                waiting.add(item["call_id"])
            elif kind == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
                results.append(text_in(item["output"]))
                texts.append(results[-1])
            elif item["role"] in ("system", "developer"):
                system += text_in(item["content"])
            else:
                texts.append(text_in(item["content"]))
        require(not waiting, "No tool output found for function call")
        tools = [tool["name"] for tool in body.get("tools", ())]
        return summary(body, system, texts, results, turn, tools, body.get("max_output_tokens"))

    def write(self, body, said, input_tokens, output_tokens):
        reasons, name = body.get("reasoning", {}).get("effort") != "none", f"rs_{uuid4().hex[:8]}"
        output = [{"type": "reasoning", "id": name, "summary": [], "encrypted_content": f"secret-{name}"}] * reasons
        if said.text:
            content = [{"type": "output_text", "text": said.text, "annotations": []}]
            output.append(
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
            )
        for use in said.uses:
            call = {
                "id": f"fc_{'r' * reasons}{use.id}",
                "call_id": use.id,
                "name": use.name,
                "arguments": use.arguments,
            }
            output.append({"type": "function_call", "status": "completed", **call})
        return {
            "id": f"resp_{name}",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "status": "incomplete" if said.cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if said.cut_off else None,
            "output": output,
            "usage": {
                "input_tokens": input_tokens,
                "input_tokens_details": {"cached_tokens": input_tokens // 2, "cache_write_tokens": input_tokens // 4},
                "output_tokens": output_tokens,
                "output_tokens_details": {"reasoning_tokens": output_tokens // 2 * reasons},
                "total_tokens": input_tokens + output_tokens,
            },
        }


class Messages:
    needs_key = True
    faults: ClassVar = {
        "bad key": (401, "authentication_error", "invalid x-api-key"),
        "no credit": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
        "throttled": (429, "rate_limit_error", "This request would exceed your rate limit"),
        "down": (529, "overloaded_error", "Overloaded"),
        "overflow": (400, "invalid_request_error", "prompt is too long: 1000001 tokens > 1000000 maximum"),
        "over allowance": (413, "request_too_large", "Request exceeds the maximum allowed number of bytes"),
    }

    def error(self, status, code, message):
        return web.json_response({"type": "error", "error": {"type": code, "message": message}}, status=status)

    def read(self, body):
        thinking, strict_model = body.get("thinking", {}), "opus" in body["model"] or "sonnet-5-6" in body["model"]
        require(not body.get("stream"), "this server does not stream")
        require(not body.keys() & {"temperature", "top_p"} and "budget_tokens" not in thinking, "unsupported setting")
        require(not (strict_model and thinking.get("type") == "disabled"), "thinking cannot be turned off")
        require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "forced tool choice is not supported")
        waiting, texts, results = set(), [], []
        for position, message in enumerate(body["messages"]):
            require(message["content"], "a message is empty")
            for block in message["content"]:
                if block["type"] == "tool_result":
                    require(block["tool_use_id"] in waiting, "a tool_result has no tool_use")
                    waiting.remove(block["tool_use_id"])
                    results.append(text_in(block["content"]))
                    texts.append(results[-1])
                elif block["type"] == "tool_use":
                    require(isinstance(block["input"], dict), "input must be an object")
                    waiting.add(block["id"])
                elif block["type"] == "thinking":
                    require(block["signature"] == self.signature(body, position), "a thinking block's prefix changed")
                else:
                    require(block["text"].strip() and not waiting, "text is empty, or comes before a tool_result")
                    texts.append(block["text"])
        require(not waiting, "a tool_use has no tool_result")
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        tools = [tool["name"] for tool in body.get("tools", ())]
        return summary(body, text_in(body.get("system")), texts, results, turn, tools, body.get("max_tokens"))

    def signature(self, body, position):
        def bare(value):
            if isinstance(value, dict):
                return {name: bare(item) for name, item in value.items() if name != "cache_control"}
            return [bare(item) for item in value] if isinstance(value, list) else value

        prefix = bare([text_in(body.get("system")), body.get("tools"), body["messages"][:position]])
        return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()

    def write(self, body, said, input_tokens, output_tokens):
        thinks = body.get("thinking", {}).get("type") == "adaptive"
        content = [{"type": "thinking", "thinking": "", "signature": self.signature(body, None)}] * thinks
        content += [{"type": "text", "text": said.text}] * bool(said.text)
        for use in said.uses:
            arguments = json.loads(use.arguments) if is_json(use.arguments) else {}
            content.append({"type": "tool_use", "id": use.id, "name": use.name, "input": arguments})
        read, written = (input_tokens // 2, input_tokens // 4) if "cache_control" in json.dumps(body) else (0, 0)
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "max_tokens" if said.cut_off else "tool_use" if said.uses else "end_turn",
            "usage": {
                "input_tokens": input_tokens - read - written,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "output_tokens": output_tokens,
            },
        }


BY_PATH = {"/v1/chat/completions": Chat(), "/v1/responses": Responses(), "/v1/messages": Messages()}
