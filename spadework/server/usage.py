"""A run's tokens and costs, as the Agent API reports them. The total is the ledger's."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spadework.errors import InputError
from spadework.journal import journal
from spadework.models.prices import tariff_for
from spadework.spending.budget import CallStatus, Usage
from spadework.spending.money import to_usd

BILLING_NAMES = {"web_search": "search_web", "people_search": "search_people", "run_python": "sandbox"}
TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")


def usage_of(run_id: str) -> dict[str, Any]:
    """A model call made inside a tool, such as an extraction, is part of that tool's cost."""
    total: Counter[str] = Counter()
    tools: defaultdict[str, Counter[str]] = defaultdict(Counter)
    calls = f"SELECT kind, tool, model, status, cost_nanos, {', '.join(TOKENS)} FROM calls WHERE run_id = ?"
    for kind, tool, model, status, nanos, *counts in journal().execute(calls, [run_id]):
        tokens = dict(zip(TOKENS, counts, strict=True))
        total.update(tokens, nanos=nanos)
        if tool:
            invocations = int(kind != "model" and status == CallStatus.OK)
            tools[BILLING_NAMES.get(tool, tool)].update(nanos=nanos, invocations=invocations)
            total.update(tool_nanos=nanos)
        else:
            total.update(output_nanos=min(_output_nanos(model, Usage(**tokens)), nanos))
    return {
        "input_tokens": total["input_tokens"],
        "output_tokens": total["output_tokens"],
        "total_tokens": total["input_tokens"] + total["output_tokens"],
        "input_tokens_details": {
            "cache_creation_input_tokens": total["cache_write_tokens"],
            "cache_read_input_tokens": total["cached_tokens"],
        },
        "cost": {
            "currency": "USD",
            "input_cost": to_usd(total["nanos"] - total["tool_nanos"] - total["output_nanos"]),
            "output_cost": to_usd(total["output_nanos"]),
            "tool_calls_cost": to_usd(total["tool_nanos"]),
            "total_cost": to_usd(total["nanos"]),
        },
        "tool_calls_details": {
            name: {"invocation": used["invocations"], "cost_usd": to_usd(used["nanos"])} for name, used in tools.items()
        },
    }


def _output_nanos(model: str, usage: Usage) -> int:
    """The journal has one cost for a call, so the price splits it. A price since removed leaves it all as input."""
    with suppress(InputError):
        cost_nanos = tariff_for(model).cost_nanos
        return cost_nanos(usage) - cost_nanos(replace(usage, output_tokens=0))
    return 0
