import asyncio
import csv
import json
import re
from pathlib import Path

import psutil
import pytest
from aiohttp import web as http

from spadework.agent.skills import BUILT_IN
from spadework.documents import Document
from spadework.errors import AccountError
from tests.support.command import json_lines, kill, start, wait_for
from tests.support.model_server import Fault, Use
from tests.support.research import ask, calls, events, in_turns
from tests.support.search_server import Fault as SearchFault


def code(text):
    return Use("run_python", code=text)


def run(model, *scripts, extract=None, **options):
    """What the model sees of each script."""
    main = in_turns(*map(code, scripts), "Done.")
    server = model(lambda prompt: main(prompt) if prompt.tools else extract(prompt))
    answer = ask(effort="xhigh", **options)
    return server.prompts[-1].results, answer


def fields(**values):
    return json.dumps({name: {"value": value, "quote": quote} for name, (value, quote) in values.items()})


def test_variables_persist_even_past_an_error(model):
    seen, _ = run(model, "import json, re, csv, math, hashlib, datetime\nx = 6", "y = 7\n1 / 0", "x * y", "def (")
    assert seen[0] == "The code ran and printed nothing." and seen[2] == "42"
    assert "ZeroDivisionError" in seen[1] and "SyntaxError" in seen[3]


def test_a_runaway_or_prying_script_is_an_error_and_the_run_goes_on(model, tmp_path, configure):
    (tmp_path / "secret.txt").write_text("swordfish")
    configure(SOME_API_KEY="swordfish")
    scripts = {
        "x = 2\nCheckpoint('c').record('a', 1)\nwhile True: pass": "TimeoutError",
        "big = 'x' * 10**10": "MemoryError",
        "big = []\nwhile True: big.append('x' * 10**6 + str(len(big)))": "Error",
        f"print(open({str(tmp_path / 'secret.txt')!r}).read())": "Error",
        "import os\nprint(os.environ['SOME_API_KEY'])": "Error",
        "2**20000": "cannot be shown",
        "import socket": "call search.web_many",
        "def f(): return f()\nf()": "RecursionError",
        "for n in range(10**5): print('flood', n)": "output cut",
        "_host('__init__')": "Error",
        "deliver([Result(True, 1, None)])": "pass its .result",
    }
    (_, *seen, last), answer = run(
        model, "x = 1", *scripts, "print(x, Checkpoint('c').items())", overrides={"script_seconds": 1}
    )
    assert [expected in text for expected, text in zip(scripts.values(), seen, strict=True)] == [True] * len(scripts), (
        seen
    )
    assert "swordfish" not in "".join(seen) and max(map(len, seen)) < 8000
    assert (last, answer.answer) == ("1 [('a', 1)]", "Done.")
    assert not [
        child for child in psutil.Process().children() if "monty" in child.name() and child.status() != "zombie"
    ]


def test_each_input_has_its_own_result_in_order(model, web):
    search = web(
        lambda query: (
            SearchFault.DOWN if query == "b" else [Document(url=f"https://{query}.example/", title=query, text="Hi.")]
        )
    )
    script = """
found = search.web_many(["a", "b", {"query": "c", "recency": "week"}, {"qeury": "d"}, "e", "f"], limit=3)
print([r.result[0]["id"] if r.ok else r.error[:21] for r in found])
print([r.ok for r in fetch_many(["file:///etc/hostname"])])
"""
    [seen], _ = run(model, script, corpus=None, overrides={"max_sandbox_calls": 5})
    assert seen == "[1, 'perplexity gave HTTP ', 2, 'query: Field required', 3, 'The limit on calls ma']\n[False]"
    assert [request.fields.get("search_recency_filter") for request in search.requests if request.query == "c"] == [
        "week"
    ]
    assert calls("DISTINCT tool", "kind = 'search'") == [("run_python",)]


def test_a_script_cannot_swallow_a_bad_key(model, web):
    web(lambda query: SearchFault.BAD_KEY)
    with pytest.raises(AccountError):
        run(model, "try:\n    search.web_many(['a', 'b'])\nexcept Exception:\n    pass", corpus=None)


def test_only_rows_with_checked_excerpts_are_delivered_and_once(model):
    script = """
[page] = [r.result for r in fetch_many(["corpus://suez-canal.md"])]
row = {"name": "=Suez", "url": page["url"], "excerpts": ["OPENED on 17 november 1869", "made up"]}
bad = [{**row, "url": "https://never.example/"}, {**row, "name": "B", "excerpts": "no such words"}]
print(deliver([row, {**row, "name": "=suez "}, *bad], key="name"))
"""
    [seen], answer = run(model, script, out="table.csv")
    assert "'rejected': 2" in seen and "not one that this run retrieved" in seen and "word for word" in seen
    assert answer.table == [
        {"name": "=suez ", "url": "corpus://suez-canal.md", "excerpts": ["opened on 17 November 1869"]}
    ]
    assert Path("table.csv").read_text("utf-8-sig").splitlines()[1].lstrip('"').startswith("'=suez")


def profile(number, variant=""):
    text = f"Person {number} is an engineer at Example Dredging."
    return Document(url=f"https://www.linkedin.com/in/person-{number}{variant}", title=f"Person {number}", text=text)


def read_anything(prompt):
    title = prompt.text.splitlines()[0]
    known = {"name": (title, title), "title": (None, None), "current": (True, title), "opened": (None, None)}
    if year := re.search(r"opened [^.]*?(\d{4})", prompt.text):
        known["opened"] = (int(year[1]), year[0])
    return fields(**known)


def examples():
    found = [
        (path.parent.name, re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL))
        for path in sorted(BUILT_IN.rglob("SKILL.md"))
    ]
    return [pytest.param(blocks, id=name) for name, blocks in found if blocks]


@pytest.mark.parametrize("blocks", examples())
def test_every_example_in_a_skill_runs(model, web, blocks):
    web(lambda query: [profile(len(query))] if "Dredging" in query else [])
    seen, answer = run(model, *blocks, extract=read_anything, search="perplexity")
    assert not [event for event in events("tool_finished") if event["errors"]], seen
    assert answer.table if "deliver" in "".join(blocks) else "8 new of 8" in seen[0]


PEOPLE = """
roles = [f"role {n}" for n in range(39)]
queries = [{"query": f"{role} wording {w}", "company": "Example Dredging"} for role in roles for w in range(3)]
profiles = {canonical_url(hit["url"]): hit for r in search.people_many(queries) if r.ok for hit in r.result}
done = Checkpoint("profiles")
todo = [url for url in profiles if not done.has(url)]
for url, r in zip(todo, llm.extract_many([profiles[url] for url in todo], "Read the profile.", {"name": "string"})):
    done.record(url, r)
print(len(queries), len(profiles), len(todo), deliver(done.values(), key="url")["rows_in_table"])
"""


def people(query):
    role, wording = map(int, re.findall(r"\d+", query))
    return [profile(number % 188, ["", "/", "?trk=x"][wording]) for number in range(role * 5, role * 5 + 5)]


def test_wide_people_search_with_a_checkpoint_pays_again_only_for_failures(model, web, configure):
    configure(SPADEWORK_RATES='{"perplexity": {}}')
    search, extractions = web(people), []
    main = in_turns(
        Use("load_skill", name="wide-search"),
        Use("load_skill", name="people-search"),
        code(PEOPLE),
        code(PEOPLE),
        "Done.",
    )

    def script(prompt):
        if prompt.tools:
            return main(prompt)
        extractions.append(prompt)
        return http.json_response({"error": "refused"}, status=400) if len(extractions) <= 28 else read_anything(prompt)

    server = model(script)
    [answer] = json_lines("ask", "Who works at Example Dredging?", "--effort", "xhigh", "--out", "people.csv")
    assert server.prompts[-1].results[2:] == ["117 188 188 160", "117 188 28 188"]
    assert (len(search.requests), len(extractions)) == (117, 188 + 28)
    with Path("people.csv").open(encoding="utf-8-sig") as file:
        assert {row["name"] for row in csv.DictReader(file)} == {f"Person {number}" for number in range(188)}
    assert answer["evidence"] == "verified" and server.prompts[-1].input_tokens < 5000
    assert calls("DISTINCT skill", "tool = 'run_python'") == [("wide-search/people-search",)]


def test_kill_9_inside_a_script_repeats_no_finished_call(model, web):
    search, extractions = web(lambda query: [profile(int(query))]), []
    second = "print(len([r for r in llm.extract_many(hits, 'Read.', {'name': 'string'}, concurrency=1) if r.ok]))"
    main = in_turns(
        code("hits = [r.result[0] for r in search.web_many([str(n) for n in range(9)])]"), code(second), "Done."
    )

    async def script(prompt):
        if prompt.tools:
            return main(prompt)
        extractions.append(prompt)
        await asyncio.sleep(600 if len(extractions) == 5 else 0)
        return read_anything(prompt)

    server = model(script)
    process = start("ask", "Who?", "--effort", "xhigh")
    wait_for(lambda: len(extractions) == 5, process)
    kill(process)
    ask("Who?", effort="xhigh", corpus=None)
    assert (server.prompts[-1].results[-1], len(search.requests), len(extractions), server.requests) == ("9", 9, 10, 13)


def test_variables_outlast_compaction(model):
    def script(prompt):
        if not prompt.tools:
            return "Remaining: print x."
        if "compacted" in prompt.text:
            return prompt.results[0] if prompt.results else code("print(x)")
        return Fault.OVERFLOW if prompt.results else code("x = 'still here'")

    model(script)
    assert ask(effort="xhigh").answer == "still here"
