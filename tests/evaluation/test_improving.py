import json
from pathlib import Path

import pytest
from aiohttp import web
from prefect.states import Running

import spadework
from spadework.agent.control import Control
from spadework.api.entry import controlled_by
from spadework.api.evaluation import promote, rollback, tune, watch
from spadework.cli import run
from spadework.deployments import entrypoints
from spadework.errors import InputError, OverBudget
from spadework.evaluation.diagnosis import Cause, Finding, findings_of, remedy
from spadework.evaluation.records import load_sweep
from spadework.flows.bench import Terms, open_bench
from spadework.flows.evaluation import tune_flow
from spadework.journal.runs import update_run
from spadework.levels.profiles import resolve
from spadework.orchestration.runtime import client, run_flow
from tests.evaluation.sets import half, write_set
from tests.support.command import CORPUS
from tests.support.model_server import Say, Use
from tests.support.research import ask, in_turns

TUNING, TEST = half(5, held_out=False), half(5, held_out=True)
PIN = "desk@2020-01-01.0"
LEVEL = """\
# Our own level.
versions:
  2020-01-01.0:
    extends: fast@2027-01-02.0
    models: [local/old]
    max_cost_usd: 0.5
"""
OPTIONS = {"effort": "desk", "corpus": str(CORPUS), "vary": {"search_results": [2]}}


def script(prompt):
    """The old model knows two answers. The new one finds them all, but needs a second step."""
    if prompt.model == "embedder":
        return web.json_response({"error": "not a chat model"}, status=400)
    if prompt.model == "old":
        return "1869" if prompt.question in TUNING[:2] else "1900"
    if prompt.turn < 2 and prompt.may_use_tools:
        return Use("web_search", queries=[f"Suez {prompt.turn}"])
    return "1869" if len(prompt.results) == 2 else "I ran out of steps"


@pytest.fixture
def provider(model, configure, home):
    server = model(script, models=["old"])
    prices = {"local/old": {"input": 20, "output": 20}, "local/new": {"input": 1, "output": 1}}
    configure(SPADEWORK_MODEL="", SPADEWORK_PRICES=json.dumps(prices))
    (home / "levels").mkdir(parents=True)
    (home / "levels" / "desk.yaml").write_text(LEVEL)
    write_set(TUNING + TEST)
    return server


def outcomes(sightings):
    return {sighting.subject: sighting.outcome for sighting in sightings}


def test_a_new_model_regresses_is_adjusted_wins_and_is_promoted(provider, home, configure, capsys):
    def tick(**options):
        form = {
            "files": ["set.jsonl"],
            "more_options": {"vary": OPTIONS["vary"]},
            "effort": "desk",
            "corpus": str(CORPUS),
        }
        return outcomes(run_flow(entrypoints.watch, form | options, name="tick"))

    def asked(effort):
        answer = spadework.ask(TEST[0], effort=effort, corpus=CORPUS)
        return answer.effort, answer.answer, provider.prompts[-1].body

    pinned = asked(PIN)
    assert tick(promote=True) == {"local": "recorded"} and provider.requests == 1
    provider.models += ["new", "embedder"]
    assert tick(max_cost=0.01) == {"local/embedder": "uncallable", "local/new": "postponed"}
    provider.prompts.clear()
    assert tick(promote=True) == {"local/new": "promoted"}

    sweep = load_sweep(None)
    first, adjusted = sweep.trials
    assert first.score < sweep.incumbent.score < adjusted.score
    assert adjusted.cause.startswith(Cause.STEPS) and adjusted.settings["max_steps"] == 2
    assert "Adjusted because the step budget ran out" in Path(sweep.report).read_text()
    seen = [prompt.question for prompt in provider.prompts if prompt.question]
    assert seen == sorted(seen, key=TEST.__contains__)

    effort, answer, _ = asked("desk")
    assert (effort != PIN, answer, asked(PIN)) == (True, "1869 [1]", pinned)
    assert json.loads((home / "levels" / f"{effort}.json").read_text())["decision"]["overall"]["questions"] == 5
    assert (home / "levels" / "desk.yaml").read_text().startswith(LEVEL)
    assert tick(promote=True) == {}
    with pytest.raises(InputError, match="tune again"):
        promote()

    assert rollback("desk") == (effort, PIN)
    assert resolve(effort)[1].models == ("local/new",)
    with pytest.raises(InputError, match="nothing to roll back"):
        rollback("desk")

    # The commands reuse those answers. Unless it is told to, a watch promotes nothing.
    requests = provider.requests
    arguments = ["set.jsonl", "-e", "desk", "--corpus", str(CORPUS), "--vary", "search_results=2"]
    assert run(["tune", *arguments, "-m", "local/new", "--out", "report.html"]) == 0
    configure(SPADEWORK_MODEL="local/old")
    assert run(["promote"]) == 2
    configure(SPADEWORK_MODEL="")
    assert run(["promote", "--check-only"]) == 0 and provider.requests == requests
    assert "0% → 100%" in capsys.readouterr().out
    [state] = (home / "watch").glob("*.json")
    state.write_text(state.read_text().replace("local/new", "local/gone"))
    assert tick() == {"local/new": "passed"} and resolve("desk")[0] == PIN
    assert run(["promote"]) == 0 and resolve("desk")[0] not in (PIN, effort)
    write_set([*TUNING, *TEST, "One more?"])
    with pytest.raises(InputError, match="questions have changed"):
        promote(check_only=True)


def test_each_provider_is_first_recorded_and_an_unpriced_model_waits(provider, configure):
    said = []
    with controlled_by(Control(notify=said.append)):
        assert outcomes(watch("set.jsonl", **OPTIONS)) == {"local": "recorded"}
    assert said == ["local: recorded. 1 listed"]
    configure(**provider.variables("openai", "anthropic"))
    assert outcomes(watch("set.jsonl", **OPTIONS)) == {"openai": "recorded", "anthropic": "recorded"}
    provider.models.append("embedder")
    watch("set.jsonl", **OPTIONS)
    assert outcomes(watch("set.jsonl", **OPTIONS)) == {"openai/embedder": "unpriced", "anthropic/embedder": "unpriced"}


def test_resuming_closes_the_flow_run_that_a_dead_process_left(prefect_server):
    with client() as prefect:
        left = prefect.create_flow_run(tune_flow, state=Running())
        with open_bench("tune", "Tune", "same", Terms(), Control()) as bench:
            update_run(bench.run_id, flow_run_id=str(left.id))
            bench.unfinished = True
        with open_bench("tune", "Tune", "same", Terms(), Control()):
            assert prefect.read_flow_run(left.id).state.is_crashed()


def test_tuning_refuses_bad_input_and_keeps_its_cap(provider):
    for options in ({"model": "nonsense"}, {"vary": {"tools": [["nope"]]}}, {"out": "set.jsonl"}):
        with pytest.raises(InputError):
            tune("set.jsonl", **OPTIONS | {"model": "local/new"} | options)
    with pytest.raises(OverBudget, match="higher --max-cost"):
        tune("set.jsonl", model="local/new", max_cost=0.1, **OPTIONS)
    assert provider.requests == 0


@pytest.mark.parametrize(
    ("reply", "finding", "change"),
    [
        (Say("It opened in", cut_off=True), Finding(Cause.CUT_OFF), {"max_output_tokens": 32000}),
        (Use("web_search", '{"queries": ['), Finding(Cause.MALFORMED), {"reasoning": "medium"}),
        (Use("fetch_url", urls=["not an address"]), Finding(Cause.TOOL_ERRORS, "fetch_url"), {"tools": ["web_search"]}),
    ],
)
def test_a_run_is_diagnosed_from_its_record(model, reply, finding, change):
    model(in_turns(reply, "1869"))
    assert findings_of(ask().run_id) == {finding}
    assert remedy(finding, resolve("low")[1]) == change
