"""`search` and `fetch`."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option

from spadework.cli import options
from spadework.cli.terminal import say, show, show_json
from spadework.limits import DEFAULT_CAP_USD


def search(
    query: Annotated[str | None, Argument(help="What to search for.")] = None,
    queries: Annotated[Path | None, Option(help="A text file with one query a line.")] = None,
    corpus: options.Corpus = None,
    search: options.Search = None,
    limit: Annotated[int, Option(help="Results for each query.")] = 10,
    domains: options.Domains = None,
    recency: options.Recency = None,
    people: Annotated[bool, Option("--people", help="Search for people.")] = False,
    company: Annotated[str | None, Option(help="People at this company.")] = None,
    location: Annotated[str | None, Option(help="People in this place.")] = None,
    max_cost: Annotated[float, Option(help="The cap for all the queries.", metavar="USD")] = DEFAULT_CAP_USD,
    as_json: options.Json = False,
) -> None:
    """Search a corpus or the web, and show the sentences that match."""
    from spadework.api.retrieval import search_many
    from spadework.errors import InputError

    if (query is None) == (queries is None):
        raise InputError("Give either a query or --queries FILE")
    results = search_many(
        _lines(queries) if queries else [query or ""],
        corpus=corpus,
        search=search,
        limit=limit,
        domains=domains or (),
        recency=cast(Any, recency),
        people=people,
        company=company,
        location=location,
        max_cost=max_cost,
    )
    for found in results:
        if as_json:
            show_json(found.model_dump())
            continue
        if queries:
            show(f"# {found.query}\n", "bold underline")
        for rank, hit in enumerate(found.results, 1):
            show(f"{rank}. {hit.title}  {hit.url}", "bold")
            show(f"   {' '.join(hit.snippet.split())}\n")
        if found.error or not found.results:
            say(f"Error: {found.error}" if found.error else "Nothing matched.")
    raise Exit(int(any(found.error for found in results)))


def fetch(
    sources: Annotated[list[str], Argument(help="URLs or files.", metavar="URL_OR_FILE...")],
    task: Annotated[str | None, Option(help="Show only the passages that bear on this.")] = None,
    max_tokens: Annotated[int | None, Option(help="For each page's passages. Default with --task: 1,000.")] = None,
    model: Annotated[str | None, Option(help="A model to pick from the ranker's passages.")] = None,
    max_cost: Annotated[float, Option(help="The cap for that model's calls.", metavar="USD")] = DEFAULT_CAP_USD,
    as_json: options.Json = False,
) -> None:
    """Read pages or files: HTML, PDF, text or JSON."""
    from spadework.api.retrieval import fetch_many

    pages = fetch_many(sources, task=task, max_tokens=max_tokens, model=model, max_cost=max_cost)
    for page in pages:
        if as_json:
            show_json(page.model_dump())
        elif page.error:
            say(f"Error: {page.error}" if page.url in page.error else f"Error: {page.url}: {page.error}")
        else:
            show(f"{page.title}  {page.url}\n", "bold")
            show(("\n\n".join(page.passages) if task or max_tokens else page.text) + "\n")
    raise Exit(int(any(page.error for page in pages)))


def _lines(path: Path) -> list[str]:
    from spadework.errors import InputError
    from spadework.settings import TEXT_ENCODING

    try:
        lines = [line.strip() for line in path.read_text(TEXT_ENCODING).split("\n") if line.strip()]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    if not lines:
        raise InputError(f"{path} holds no queries")
    return lines
