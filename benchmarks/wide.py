"""Wide and deep research with a scripted model: a table of every country, fan-out from code, and ultra."""

import csv
import json
import math
import re

import spadework
from benchmarks.harness import configure, scratch_home, seconds
from benchmarks.shared import DATA, ROOT, read_jsonl, report
from spadework.documents import Document
from tests.support.model_server import Use, model_server
from tests.support.research import in_turns
from tests.support.search_server import search_server

QUERIES, CONCURRENCY, SEARCH_S = 117, 8, 0.2
MODEL_S, RESEARCHER_STEPS = 0.5, 4
DISCOVER = """
regions, kinds = ["Africa", "Asia", "Europe", "America", "Oceania"], ["republic", "monarchy", "territory"]
queries = [f"{region} {kind} capital government type" for region in regions for kind in kinds]
hits = {}
while queries:
    found = [hit for r in search.web_many(queries, limit=50) if r.ok for hit in r.result]
    names = {hit["title"].split(":")[0] for hit in found} - {title.split(":")[0] for title in hits}
    hits.update({hit["title"]: hit for hit in found})
    queries = [f"{name} {topic}" for name in sorted(names) for topic in ["government capital", "border countries"]]
print(len(hits), "pages")
"""
EXTRACT = """
pages = [r.result for r in fetch_many([hit for title, hit in hits.items() if title.endswith("Government")]) if r.ok]
results = llm.extract_many(pages, "Read the country's page.", {"name": "string", "government_type": "string"})
print(deliver([r.result for r in results if r.ok], key="name"))
"""


def code(text: str) -> Use:
    return Use("run_python", code=text)


def read_country(prompt) -> str:
    title, kind = prompt.text.splitlines()[0], re.search(r"Government type: ([^\n]{1,80})\b", prompt.text)
    name = {"value": title.split(":")[0], "quote": title}
    return json.dumps({"name": name, "government_type": kind and {"value": kind[1], "quote": kind[0]}})


def countries() -> None:
    """The script is not given the names: it finds them by searching, and follows each new one."""
    main = in_turns(Use("load_skill", name="wide-search"), code(DISCOVER), code(EXTRACT), "The table lists them.")
    corpus = DATA / "countries" / "corpus.jsonl"
    with model_server(lambda prompt: main(prompt) if prompt.tools else read_country(prompt)) as server:
        configure(server.variables("local"))
        answer = spadework.ask("List every country with its type of government.", effort="xhigh", corpus=corpus)
    with (DATA / "countries" / "entities.csv").open(encoding="utf-8") as file:
        wanted = {row["id"] for row in csv.DictReader(file)}
    pages = {page["url"]: page for page in read_jsonl(corpus)}
    found = {
        page["entity_id"]
        for row in answer.table or ()
        if (page := pages[row["url"]]) and all(quote in f"{page['title']}\n{page['text']}" for quote in row["excerpts"])
    }
    context = max(prompt.input_tokens for prompt in server.prompts if prompt.tools)
    report(
        "`countries`: entities delivered with checked excerpts",
        f"{len(found & wanted)} in {len(answer.table or ())} rows",
        target=str(len(wanted)),
    )
    report("The agent's largest context in that run", f"{context:,} tokens", target="10,000")


def fan_out() -> None:
    script = f"""
import time
started = time.time()
found = search.web_many([f"query {{n}}" for n in range({QUERIES})], concurrency={CONCURRENCY})
print(sum(r.ok for r in found), time.time() - started)
"""

    def results(query):
        return [
            Document(url=f"https://a.example/{query}/{n}", title=query, text=f"About {query}. " * 30) for n in range(10)
        ]

    with model_server(in_turns(code(script), "Done.")) as server, search_server(results, latency_s=SEARCH_S) as search:
        configure(server.variables("local") | search.variables("perplexity"))
        spadework.ask("Search widely.", effort="xhigh")
    succeeded, took = map(float, server.prompts[-1].results[0].split())
    assert succeeded == QUERIES
    ideal = math.ceil(QUERIES / CONCURRENCY) * SEARCH_S
    figure = f"{took:.2f} s, {took / ideal:.2f} times"
    report(
        f"{QUERIES} queries at concurrency {CONCURRENCY}", figure, baseline=f"ideal {ideal:.1f} s", target="1.3 times"
    )


def ultra() -> None:
    def script(prompt):
        if "Independent researchers" in prompt.text or prompt.turn == RESEARCHER_STEPS:
            return "It opened in 1869 [1]."
        return Use("web_search", queries=[f"Suez Canal {prompt.turn}"])

    def ask(effort):
        return seconds(lambda: spadework.ask("When did it open?", effort=effort, corpus=ROOT / "data" / "corpus"))

    with model_server(script, latency_s=MODEL_S) as server:
        configure(server.variables("local"))
        ask("xhigh")
        alone, together = ask("xhigh") + MODEL_S, ask("ultra")
    figure = f"{together:.2f} s, {together / alone:.2f} times"
    report("ultra", figure, baseline=f"one researcher plus the merger's call {alone:.2f} s", target="1.3 times")


def main() -> None:
    with scratch_home():
        countries()
        fan_out()
        ultra()


if __name__ == "__main__":
    main()
