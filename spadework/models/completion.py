"""One model call, inside the caps."""

from collections.abc import Callable
from dataclasses import replace

import orjson

from spadework.models.base import Model
from spadework.models.messages import Message, Reply, Request, UserTurn, text_of
from spadework.spending.budget import Account, Usage
from spadework.spending.meter import Call, metered
from spadework.tokens import BYTES_PER_TOKEN

FRAMING_TOKENS = 16
"""What a provider may add around a message or a tool result."""
TOOL_PREAMBLE_TOKENS = 600
"""What it may add to explain tools or a schema."""


async def complete(
    account: Account, model: Model, request: Request, on_settle: Callable[[Reply], None] | None = None
) -> Reply:
    """Reserve the worst case, shrinking the output limit to fit if the request allows, and settle the real cost."""
    input_tokens = most_input_tokens(request, model.name)
    most_output = request.max_output_tokens
    least_output = min(request.min_output_tokens or most_output, most_output)
    most_nanos = model.tariff.worst_nanos(input_tokens, most_output)
    least_nanos = most_nanos if least_output == most_output else model.tariff.worst_nanos(input_tokens, least_output)

    async def send(nanos: int) -> Reply:
        output_tokens = most_output
        if nanos < most_nanos:
            output_tokens = least_output + (most_output - least_output) * (nanos - least_nanos) // (
                most_nanos - least_nanos
            )
        reply = await model.send(request, output_tokens)
        cost_nanos = model.tariff.cost_nanos(reply.usage)
        return replace(reply, model=model.name, cost_nanos=cost_nanos, squeezed=nanos < most_nanos)

    tokens = input_tokens // BYTES_PER_TOKEN + most_output
    call = Call("model", model.name, model.gate, send, least_nanos, most_nanos, tokens, _bill)
    return await metered(account, call, on_settle)


def most_input_tokens(request: Request, model: str) -> int:
    """An upper bound, whatever the tokenizer: the model's own last count, plus a token for each byte since."""
    added = len(orjson.dumps(request.schema)) + TOOL_PREAMBLE_TOKENS if request.schema else 0
    for message in reversed(request.history):
        if isinstance(message, Reply) and message.model == model and message.usage.input_tokens:
            return added + message.usage.input_tokens + message.usage.output_tokens + _most_tokens(message)
        added += _most_tokens(message) + (message.usage.reasoning_tokens if isinstance(message, Reply) else 0)
    tools = len(orjson.dumps(request.tools)) + TOOL_PREAMBLE_TOKENS if request.tools else 0
    return added + tools + len(request.system.encode()) + 4 * FRAMING_TOKENS


def _most_tokens(message: Message) -> int:
    parts = len(message.results if isinstance(message, UserTurn) else message.tool_calls)
    return len(text_of(message).encode()) + FRAMING_TOKENS * (1 + 4 * parts)


def _bill(reply: Reply) -> tuple[Usage, int]:
    return reply.usage, reply.cost_nanos
