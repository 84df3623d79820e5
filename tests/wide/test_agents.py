import asyncio
from collections import Counter

import pytest
from aiohttp import web as http

from spadework.errors import AccountError, CallError
from spadework.journal import journal
from tests.support.command import CORPUS, kill, start, wait_for
from tests.support.model_server import Fault, Say, Use
from tests.support.research import OPENED, QUESTION, ask, calls, in_turns

SEARCH = Use("web_search", queries=["Suez Canal opened"])
WAIT = Use("wait_agents")


def spawn(task, **options):
    return Use("spawn_agent", task=task, **options)


def refuse(prompt):
    return http.json_response({"error": "refused"}, status=400)


async def stall(prompt):
    await asyncio.sleep(600)


def cast(parent, **children):
    """A script for each agent, by its task."""
    return lambda prompt: children.get(prompt.question, parent)(prompt)


def last_prompt(server, question=QUESTION):
    return [prompt for prompt in server.prompts if prompt.question == question][-1]


def test_children_work_in_parallel_and_their_sources_stay_citable(model):
    started = set()

    async def child(prompt):
        started.add(prompt.question)
        while len(started) < 2:
            await asyncio.sleep(0.01)
        return in_turns(SEARCH, OPENED)(prompt)

    spawns = [spawn("a"), spawn("b", role="verifier", instructions="Be curt.", tools=["web_search"], max_steps=3)]
    server = model(cast(in_turns(spawns, WAIT, OPENED), a=child, b=child))
    answer = ask(effort="xhigh")
    parent, b = last_prompt(server), last_prompt(server, "b")
    assert (answer.status, answer.evidence) == ("completed", "verified")
    assert f'<report from="verifier-2">\n{OPENED}' in parent.text and "Port Said" not in parent.text
    assert b.tools == ["web_search", "message_agent"] and "Be curt." in b.system and "3 steps" in b.text
    assert calls("agent, COUNT(*)", "kind = 'model' GROUP BY agent") == [
        ("main", 3),
        ("main/researcher-1", 2),
        ("main/verifier-2", 2),
    ]


def test_the_whole_tree_stays_inside_the_parents_limits(model):
    def greedy(prompt):
        queries = [f"canal {prompt.question} {prompt.turn} {number}" for number in range(4)]
        return Use("web_search", queries=queries) if prompt.may_use_tools else "Report."

    server = model(cast(in_turns([spawn("a"), spawn("b"), WAIT], "Done."), a=greedy, b=greedy))
    answer = ask(effort="xhigh", max_tool_calls=12)
    assert (answer.usage.tool_calls, answer.stop_reason) == (12, "max_tool_calls")
    assert len(calls("seq", "kind = 'search'")) == 9 and last_prompt(server).text.count("<report") == 2


def test_depth_and_number_are_bounded(model):
    server = model(in_turns([spawn("deeper"), spawn("deeper"), WAIT], "Done."))
    ask(effort="xhigh", overrides={"max_children": 4})
    agents = [agent for (agent,) in calls("DISTINCT agent")]
    assert len(agents) == 5 and max(agent.count("/") for agent in agents) == 2
    assert any("No more child agents" in prompt.text for prompt in server.prompts)


def test_when_one_child_fails_the_others_findings_are_kept(model):
    server = model(cast(in_turns([spawn("a"), spawn("b")], WAIT, OPENED), a=refuse, b=in_turns(SEARCH, OPENED)))
    answer = ask(effort="xhigh")
    assert (answer.status, answer.evidence) == ("partial", "verified")
    assert "main/researcher-1 failed" in answer.notes[0] and "researcher-1: failed" in last_prompt(server).results[-1]


def test_a_bad_key_in_a_child_stops_the_run(model):
    model(cast(in_turns([spawn("a"), spawn("b")], WAIT, OPENED), a=lambda prompt: Fault.BAD_KEY, b=stall))
    with pytest.raises(AccountError):
        ask(effort="xhigh")


def test_messages_follow_ups_progress_and_cancelling(model):
    async def blocked(prompt):
        return await stall(prompt) if prompt.turn else Use("message_agent", to="parent", text="I am blocked.")

    def cancel_once_it_has_written(prompt):
        if "I am blocked" not in prompt.text:
            return Use("wait_agents", agents=["researcher-2"])
        return [
            Use("wait_agents", seconds=0),
            Use("cancel_agent", agent="researcher-2"),
            Use("message_agent", to="researcher-2", text="Hi"),
        ]

    def parent(prompt):
        if prompt.turn == 0:
            return [spawn("a"), WAIT, Use("message_agent", to="researcher-1", text="And Panama?"), WAIT, spawn("b")]
        return "Done." if "Cancelled" in prompt.text else cancel_once_it_has_written(prompt)

    server = model(cast(parent, a=lambda prompt: "1914." if "And Panama?" in prompt.text else "1869.", b=blocked))
    assert ask(effort="xhigh").status == "completed"
    seen = last_prompt(server)
    assert (
        "1869.\n</report>" in seen.text and "1914.\n</report>" in seen.text and "1869." in last_prompt(server, "a").text
    )
    assert (
        seen.results[-3].startswith("researcher-1: finished\nresearcher-2: working")
        and "is cancelled" in seen.results[-1]
    )


def test_an_answer_stops_the_children_that_are_still_at_work(model):
    model(cast(in_turns(spawn("a"), "Done."), a=stall))
    assert ask(effort="xhigh").answer == "Done."
    assert journal().execute("SELECT * FROM reservations") == []


def test_a_parent_that_makes_up_a_report_is_made_to_wait_for_the_real_one(model):
    async def child(prompt):
        while not journal().value("SELECT COUNT(*) FROM events WHERE agent = 'main' AND type = 'turn' AND step = 2"):
            await asyncio.sleep(0.01)
        return in_turns(SEARCH, OPENED)(prompt)

    server = model(cast(in_turns(spawn("a"), "It opened in 1492 [7].", OPENED), a=child))
    assert ask(effort="xhigh").evidence == "verified" and "<report" in last_prompt(server).text


def test_users_add_their_own_roles(model, home):
    (home / "roles").mkdir(parents=True)
    (home / "roles/lawyer.md").write_text(
        "---\ndescription: Reads law\nmodel: small\ntools: [fetch_url]\n---\nCite the section."
    )
    server = model(cast(in_turns([spawn("a", role="lawyer"), WAIT], "Done."), a=lambda prompt: "Report."), "anthropic")
    ask(effort="xhigh")
    child = last_prompt(server, "a")
    assert "- lawyer: Reads law" in server.prompts[0].system and server.refused == []
    assert child.model == "claude-haiku-5-5" and child.system.endswith("Cite the section.")


def test_kill_9_with_messages_pending_repeats_no_finished_call(model):
    stalled, killed = set(), []

    def stalls_once(name, turn, script):
        async def reply(prompt):
            if prompt.turn == turn and not killed:
                stalled.add(name)
                await stall(prompt)
            return script(prompt)

        return reply

    def until_both_report(prompt):
        if prompt.turn == 0:
            return [spawn("a"), spawn("b")]
        return OPENED if prompt.text.count("<report") == 2 else WAIT

    async def child_a(prompt):
        while "parent" not in stalled:
            await asyncio.sleep(0.01)
        return in_turns([SEARCH, Use("message_agent", to="parent", text="Found it [1].")], OPENED)(prompt)

    b = stalls_once("b", 1, in_turns(Use("web_search", queries=["Suez"]), "Nothing more."))
    server = model(cast(stalls_once("parent", 1, until_both_report), a=child_a, b=b))
    process = start("ask", QUESTION, "--effort", "xhigh", "--corpus", CORPUS)
    wait_for(lambda: len(stalled) == 2 and journal().value("SELECT COUNT(*) FROM messages") == 2, process)
    kill(process)
    killed.append(True)
    answer = ask(effort="xhigh")
    asked = Counter((prompt.question, prompt.turn) for prompt in server.prompts)
    assert {turn for turn, count in asked.items() if count > 1} == {(QUESTION, 1), ("b", 1)}
    assert answer.answer == OPENED and last_prompt(server).text.count("Found it [1].") == 1
    assert len(calls("seq", "status = 'uncertain'")) == 2 and len(calls("seq", "kind = 'search'")) == 2


def ultra(researcher):
    return lambda prompt: OPENED if "Independent researchers" in prompt.text else researcher(prompt)


def test_ultra_merges_three_independent_researchers(model):
    years = iter([1869, 1869, 1870])

    def researcher(prompt):
        if prompt.turn == 1:
            row = {
                "name": "Suez",
                "year": next(years),
                "url": "corpus://suez-canal.md",
                "excerpts": "Suez Canal opened",
            }
            return Use("run_python", code=f"deliver([{row}], key='name')")
        return OPENED if prompt.turn else Use("fetch_url", urls=["corpus://suez-canal.md"])

    server = model(ultra(researcher))
    answer = ask(effort="ultra")
    assert (answer.status, answer.evidence, server.prompts[-1].text.count("<report by=")) == (
        "completed",
        "verified",
        3,
    )
    turns = [("merger", 1), ("researcher-1", 3), ("researcher-2", 3), ("researcher-3", 3)]
    assert calls("agent, COUNT(*)", "kind = 'model' GROUP BY agent") == turns
    assert len(calls("seq", "kind = 'fetch'")) == 1
    assert len(answer.table) == len(answer.table[0]["conflicts"]) == 1
    caps = journal().execute("SELECT cap_nanos / 1e9 FROM budgets ORDER BY 1")
    assert caps == [(10,), (20,), (20,), (20,), (70,)]


@pytest.mark.parametrize("failing", [1, 3])
def test_ultra_merges_the_researchers_that_did_not_fail(model, failing):
    server = model(
        ultra(lambda prompt: refuse(prompt) if len(server.prompts) <= failing else in_turns(SEARCH, OPENED)(prompt))
    )
    if failing == 3:
        with pytest.raises(CallError, match="Every researcher failed"):
            ask(effort="ultra")
    else:
        answer = ask(effort="ultra")
        assert (answer.status, answer.evidence) == ("partial", "verified") and "failed" in answer.notes[0]
        assert "No report came from researcher-" in server.prompts[-1].text


def test_ultra_says_when_the_cap_stopped_its_researchers(model):
    def spendthrift(prompt):
        return (
            Say(uses=[Use("web_search", queries=[f"Suez {prompt.turn}"])], output_tokens=10**6)
            if prompt.may_use_tools
            else OPENED
        )

    model(ultra(spendthrift))
    assert ask(effort="ultra", max_cost=0.7).stop_reason == "max_cost"


def test_a_parents_failure_is_not_kept_as_its_childs_search_result(model, web):
    failed = []

    async def results(query):
        await asyncio.sleep(0 if failed else 600)
        return []

    async def parent(prompt):
        while prompt.turn and not search.requests:
            await asyncio.sleep(0.01)
        return refuse(prompt) if prompt.turn and not failed else in_turns(spawn("a"), WAIT, "Done.")(prompt)

    search, server = web(results), model(cast(parent, a=in_turns(SEARCH, "Report.")))
    with pytest.raises(CallError):
        ask(effort="xhigh", corpus=None)
    failed.append(True)
    ask(effort="xhigh", corpus=None)
    assert "found nothing" in last_prompt(server, "a").results[0]
