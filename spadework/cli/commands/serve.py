"""`serve` and `mcp`."""

from typing import Annotated, Any

from typer import Option

from spadework.cli import options

DEFAULT_REQUEST_CAP_USD = 2.0
"""Enough for every level up to `high`."""


class Request:
    model: options.Model = None
    max_cost: Annotated[float, Option(help="The cap for one request, whatever its level allows.", metavar="USD")] = (
        DEFAULT_REQUEST_CAP_USD
    )
    max_steps: Annotated[int | None, Option(min=1, help="The most steps that a request may take.")] = None
    max_tool_calls: Annotated[int | None, Option(min=1, help="The most tool calls that a request may make.")] = None
    max_minutes: Annotated[float | None, Option(help="The longest that a request may run.")] = None


@options.takes(options.Level, Request)
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    other_models: Annotated[
        list[str] | None,
        Option("--allow-model", help="Another model that requests may name, or a pattern: 'openai/*'. Repeatable."),
    ] = None,
    concurrency: Annotated[int, Option(min=1, help="Requests at once; more get status 429.")] = 64,
    **given: Any,
) -> None:
    """Serve Perplexity's Agent API, behind a bearer key."""
    from spadework.cli.terminal import say
    from spadework.server import serving
    from spadework.server.policy import Policy

    policy = Policy(other_models=tuple(other_models or ()), **given)
    serving.serve(policy, host=host, port=port, concurrency=concurrency, notify=say)


@options.takes(options.Level, Request)
def mcp(**given: Any) -> None:
    """Offer research, search and fetch to an MCP client, over stdio."""
    from importlib.util import find_spec

    from spadework.errors import InputError

    if find_spec("mcp") is None:
        raise InputError("`spadework mcp` needs the `mcp` extra; install Spadework with it: pip install '.[mcp]'")
    from spadework.mcp_server import serve_mcp
    from spadework.server.policy import Policy

    serve_mcp(Policy(**given))
