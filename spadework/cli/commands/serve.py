"""`serve` and `mcp`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spadework.cli import options

if TYPE_CHECKING:
    from spadework.server.policy import Policy

DEFAULT_CAP_USD = 2.0
"""Enough for every level up to `high`."""

MaxCost = Annotated[float, Option(help="The cap for one request, whatever its level allows.", metavar="USD")]
MaxSteps = Annotated[int | None, Option(min=1, help="The most steps that a request may take.")]
MaxToolCalls = Annotated[int | None, Option(min=1, help="The most tool calls that a request may make.")]
MaxMinutes = Annotated[float | None, Option(help="The longest that a request may run.")]


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    effort: options.Effort = None,
    model: options.Model = None,
    other_models: Annotated[
        list[str] | None,
        Option("--allow-model", help="Another model that requests may name, or a pattern: 'openai/*'. Repeatable."),
    ] = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    max_cost: MaxCost = DEFAULT_CAP_USD,
    max_steps: MaxSteps = None,
    max_tool_calls: MaxToolCalls = None,
    max_minutes: MaxMinutes = None,
    concurrency: Annotated[int, Option(min=1, help="Requests at once; more get status 429.")] = 64,
) -> None:
    """Serve Perplexity's Agent API, behind a bearer key."""
    policy = _policy(locals() | {"other_models": tuple(other_models or ())})
    from spadework.cli.terminal import say
    from spadework.server import serving

    serving.serve(policy, host=host, port=port, concurrency=concurrency, notify=say)


def mcp(
    effort: options.Effort = None,
    model: options.Model = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    max_cost: MaxCost = DEFAULT_CAP_USD,
    max_steps: MaxSteps = None,
    max_tool_calls: MaxToolCalls = None,
    max_minutes: MaxMinutes = None,
) -> None:
    """Offer research, search and fetch to an MCP client, over stdio."""
    policy = _policy(locals())
    from importlib.util import find_spec

    from spadework.errors import InputError

    if find_spec("mcp") is None:
        raise InputError("`spadework mcp` needs the `mcp` extra; install Spadework with it: pip install '.[mcp]'")
    from spadework.mcp_server import serve_mcp

    serve_mcp(policy)


def _policy(parameters: dict[str, Any]) -> "Policy":
    from dataclasses import fields

    from spadework.server.policy import Policy

    return Policy(**{field.name: parameters[field.name] for field in fields(Policy) if field.name in parameters})


COMMANDS = {"Services": [serve, mcp]}
