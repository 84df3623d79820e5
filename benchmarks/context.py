"""Tokens read: a run over real pages with and without extraction, and a 300-step run in a small window."""

import gzip
import html
import json
import re

from aiohttp import web

import spadework
from benchmarks.harness import configure, scratch_home
from benchmarks.shared import DATA, ROOT, read_jsonl, report
from spadework.journal import journal
from tests.support.loopback import serving
from tests.support.model_server import Use, model_server, search_then_quote

STEPS = 15
LONG_RUN_STEPS = 300
WINDOW_TOKENS = 32_000
KEPT_SHARE = 3
"""The scripted small model keeps one passage in this many."""


def encyclopedia_pages() -> list[tuple[bytes, str]]:
    """Wikipedia articles, each with its first question."""
    first = {row["evidence_ids"][0]: row for row in reversed(read_jsonl(DATA / "squad" / "questions.jsonl"))}
    pages = read_jsonl(DATA / "squad" / "corpus.jsonl")[:STEPS]
    paragraphs = ("".join(f"<p>{html.escape(part)}</p>" for part in page["text"].split("\n\n")) for page in pages)
    bodies = [f"<html><body><article>{body}</article></body></html>".encode() for body in paragraphs]
    return [(body, first[page["id"]]["question"]) for body, page in zip(bodies, pages, strict=True)]


def news_pages() -> list[tuple[bytes, str]]:
    """Short articles as they were served, each read for some words from its middle."""
    pages = read_jsonl(DATA / "articles" / "pages.jsonl")[:STEPS]
    middles = (page["text"][len(page["text"]) // 2 :].split()[1:9] for page in pages)
    bodies = (gzip.decompress((DATA / "articles" / page["file"]).read_bytes()) for page in pages)
    return list(zip(bodies, map(" ".join, middles), strict=True))


def reading_tokens(name: str, pages: list[tuple[bytes, str]]) -> None:
    """Each step reads one page. Compaction is off, so that the baseline pays for all that it read."""

    async def serve_page(request):
        if not request.path[1:].isdigit():
            return web.Response(status=404)
        return web.Response(body=pages[int(request.path[1:])][0], content_type="text/html", charset="utf-8")

    def script(prompt):
        if not prompt.tools:
            return json.dumps({"keep": list(range(1, len(re.findall(r"^\d+: ", prompt.text, re.M)) + 1, KEPT_SHARE))})
        if not prompt.may_use_tools:
            return "Done [1]."
        return Use("fetch_url", urls=[f"{site}/{prompt.turn}"], focus=pages[prompt.turn][1])

    def input_tokens(mode):
        overrides = {"extraction": mode, "compact_at_tokens": 500_000}
        corpus = ROOT / "data" / "corpus"
        usage = spadework.ask("What do they say?", effort="medium", corpus=corpus, overrides=overrides).usage
        assert usage.steps == STEPS
        return usage.input_tokens

    with serving(serve_page) as site, model_server(script) as server:
        configure(server.variables("openai") | {"SPADEWORK_ALLOW_HOSTS": site.removeprefix("http://")})
        picked, ranked, whole = map(input_tokens, ("model", "ranker", "none"))
    figure = f"{picked:,} ({picked / whole:.0%}); ranker alone {ranked:,} ({ranked / whole:.0%})"
    report(f"Input tokens of {STEPS} steps over {name}", figure, baseline=f"whole pages {whole:,}", target="25%")


def long_run() -> None:
    """The script cites step 1's source only if the prompt still lists it, and its summaries carry no source at all."""
    questions = [row["question"] for row in read_jsonl(DATA / "hotpotqa" / "questions.jsonl")]
    turns, first = [], []

    def script(prompt):
        if not prompt.tools:
            return "Found: nothing worth keeping. Remaining: more questions."
        turns.append(prompt.input_tokens)
        if len(turns) == 2:
            first.extend([search_then_quote(prompt), prompt.results[0].splitlines()[0]])
        if prompt.may_use_tools:
            return Use("web_search", queries=[questions[len(turns)]])
        return first[0] if first[1] in prompt.text else "The first source is lost."

    with model_server(script, window_tokens=WINDOW_TOKENS, keep_prompts=False) as server:
        configure(server.variables("local"))
        answer = spadework.ask("Answer each.", effort="xhigh", corpus=DATA / "hotpotqa" / "corpus.jsonl")
    compactions = journal().value(
        "SELECT COUNT(*) FROM events WHERE type = 'compaction' AND run_id = ?", [answer.run_id]
    )
    cited = [(citation.id, citation.verified) for citation in answer.citations] == [(1, True)]
    figure = (
        f"{answer.usage.steps} steps, {compactions} compactions, largest prompt {max(turns):,} tokens, "
        f"{len(server.refused)} refused; {'cites' if cited else 'DOES NOT cite'} source 1"
    )
    report(f"{LONG_RUN_STEPS} steps in a {WINDOW_TOKENS:,}-token window", figure, target="finishes, and cites it")


def main() -> None:
    with scratch_home():
        reading_tokens("encyclopedia articles", encyclopedia_pages())
        reading_tokens("short news pages", news_pages())
        long_run()


if __name__ == "__main__":
    main()
