"""A scripted model on loopback. It speaks Chat Completions, Responses and Messages, and refuses what the real ones do.

    def script(prompt):
        return "It opened in 1869 [1]." if prompt.results else Use("web_search", queries=["Suez"])

    with model_server(script) as server:
        configure(**server.variables("local"))  # or "openai", "anthropic"

A script, which may be async, returns a text, a `Use`, a list of them, a `Say`, a `Fault` or an aiohttp response.
"""

import asyncio
import inspect
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from uuid import uuid4

from aiohttp import web

from tests.support import model_wires
from tests.support.loopback import serving

KEY = "sk-test-0123456789abcdef"
LOCAL = "local/scripted"
PRICES = json.dumps({LOCAL: {"input": 1, "output": 5}})


class Fault(Enum):
    BAD_KEY = "bad key"
    NO_CREDIT = "no credit"
    THROTTLED = "throttled"
    DOWN = "down"
    OVERFLOW = "overflow"
    OVER_ALLOWANCE = "over allowance"
    RESET = "reset"
    HTML = "html"


class Use:
    """A tool call. `raw` gives its arguments as text, which need not be JSON."""

    def __init__(self, tool, raw=None, /, **arguments):
        self.name, self.arguments, self.id = tool, raw or json.dumps(arguments), f"call_{uuid4().hex[:10]}"


@dataclass
class Say:
    text: str = ""
    uses: list = field(default_factory=list)
    cut_off: bool = False
    output_tokens: int | None = None
    """Billed, up to the request's limit."""


@dataclass
class Prompt:
    body: dict
    model: str
    system: str
    texts: list
    """Every user text, assistant text and tool result, in order."""
    results: list
    """Every tool result."""
    turn: int
    """How many replies the history holds."""
    tools: list
    may_use_tools: bool
    max_tokens: int
    input_tokens: int = 0

    @property
    def text(self):
        return "\n".join(self.texts)

    @property
    def question(self):
        found = re.search(r"^Question: (.*)", self.text, re.MULTILINE)
        return found[1] if found else ""


@dataclass
class ModelServer:
    script: object
    latency_s: float = 0
    window_tokens: int | None = None
    report_window: bool = True
    retry_after_s: float = 0.05
    keep_prompts: bool = True
    models: list = field(default_factory=lambda: ["scripted"])
    url: str = ""
    requests: int = 0
    prompts: list = field(default_factory=list)
    billed: list = field(default_factory=list)
    """Input and output tokens of each reply."""
    refused: list = field(default_factory=list)

    def variables(self, *providers):
        known = {
            "local": {"SPADEWORK_LOCAL_URL": f"{self.url}/v1", "SPADEWORK_MODEL": LOCAL, "SPADEWORK_PRICES": PRICES},
            "openai": {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY},
            "anthropic": {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY},
        }
        return {name: value for provider in providers or ["local"] for name, value in known[provider].items()}

    @property
    def billed_usd(self):
        """At the price of the local model."""
        return sum(input_tokens + 5 * output_tokens for input_tokens, output_tokens in self.billed) / 1e6

    async def handle(self, request):
        if request.method == "GET":
            window = {"max_model_len": self.window_tokens} if self.report_window else {}
            return web.json_response({"data": [{"id": name, "object": "model", **window} for name in self.models]})
        self.requests += 1
        wire, body = model_wires.BY_PATH[request.path], await request.json()
        if wire.needs_key and KEY not in (
            request.headers.get("x-api-key"),
            request.headers.get("authorization", "")[7:],
        ):
            return self._fail(request, wire, Fault.BAD_KEY)
        try:
            prompt = Prompt(body, body["model"], **wire.read(body))
        except model_wires.Refused as refusal:
            self.refused.append(str(refusal))
            return wire.error(refusal.status, "invalid_request_error", str(refusal))
        prompt.input_tokens = tokens(prompt.system + prompt.text + json.dumps(body.get("tools", "")))
        if self.window_tokens and prompt.input_tokens + prompt.max_tokens > self.window_tokens:
            self.refused.append("overflow")
            return self._fail(request, wire, Fault.OVERFLOW)
        if self.keep_prompts:
            self.prompts.append(prompt)
        return await self._reply(request, wire, prompt)

    async def _reply(self, request, wire, prompt):
        said = self.script(prompt)
        said = await said if inspect.isawaitable(said) else said
        if self.latency_s:
            await asyncio.sleep(self.latency_s)
        if isinstance(said, Fault):
            return self._fail(request, wire, said)
        if isinstance(said, web.StreamResponse):
            return said
        if not isinstance(said, Say):
            said = Say(said) if isinstance(said, str) else Say(uses=said if isinstance(said, list) else [said])
        written = said.output_tokens or tokens(said.text + "".join(use.arguments for use in said.uses))
        self.billed.append((prompt.input_tokens, min(written, prompt.max_tokens)))
        return web.json_response(wire.write(prompt.body, said, *self.billed[-1]))

    def _fail(self, request, wire, fault):
        if fault is Fault.RESET:
            request.transport.abort()
        if fault in (Fault.RESET, Fault.HTML):
            return web.Response(text="<html><body>Sign in to the network</body></html>", content_type="text/html")
        status, code, message = wire.faults[fault.value]
        response = wire.error(status, code, message.format(key=request.headers.get("authorization", "")[7:]))
        if fault is Fault.THROTTLED:
            response.headers["Retry-After"] = str(self.retry_after_s)
        return response


def tokens(text):
    return len(text.encode()) // 4 + 1


@contextmanager
def model_server(script, **options):
    server = ModelServer(script, **options)
    with serving(server.handle) as server.url:
        yield server


def search_then_quote(prompt):
    """Searches for the question, then answers with the first sentence that it was shown."""
    if not prompt.results and prompt.may_use_tools:
        return Use("web_search", queries=[prompt.question])
    found = re.search(r"^\[(\d+)\] .*\n(?:#.*\n)*(.+?[.!?])(?:\s|$)", prompt.text, re.MULTILINE)
    return f"{found[2]} [{found[1]}]" if found else "I found nothing."
