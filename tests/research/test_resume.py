import asyncio
import shutil
import signal

import pytest

from spadework.documents import Document
from spadework.errors import AccountError
from spadework.journal import journal
from tests.support.command import CORPUS, kill, start, wait_for
from tests.support.model_server import Fault, Use
from tests.support.research import OPENED, QUESTION, ask, calls, in_turns

STEPS = in_turns(
    [Use("web_search", queries=["Suez Canal opened"]), Use("web_search", '{"queries": ["cut')],
    Use("web_search", queries=["Panama locks"]),
    OPENED,
)


def page(query):
    return [
        Document(url=f"https://a.example/{len(query)}", title=query, text="The Suez Canal opened on 17 November 1869.")
    ]


class Trap:
    """Holds the nth paid request, of either server, so that the command can be killed with it in flight."""

    def __init__(self, nth):
        self.left, self.sprung = nth, False

    def around(self, script):
        async def held(request):
            self.left -= 1
            if self.left == 0:
                self.sprung = True
                await asyncio.sleep(600)
            return script(request)

        return held


@pytest.mark.parametrize("nth", [1, 2, 3, 4, 5])
def test_after_kill_9_only_the_call_in_flight_is_repeated(model, web, home, nth):
    trap = Trap(nth)
    server, search = model(trap.around(STEPS)), web(trap.around(page))
    process = start("ask", QUESTION)
    wait_for(lambda: trap.sprung, process)
    kill(process)
    if nth % 2:  # The journal alone is enough.
        shutil.rmtree(home / "results", ignore_errors=True)
    answer = ask(corpus=None)
    assert (answer.answer, answer.evidence, server.refused) == (OPENED, "verified", [])
    assert server.requests + len(search.requests) == 6
    assert calls("status, COUNT(*)", "1 = 1 GROUP BY status") == [("ok", 5), ("uncertain", 1)]
    assert answer.usage.cost_usd == pytest.approx(server.billed_usd + 0.002)
    assert (answer.usage.steps, answer.usage.tool_calls) == (2, 2)
    assert journal().execute("SELECT status, resumes FROM runs") == [("completed", 1)]


def test_ctrl_c_stops_at_once_and_a_live_run_is_never_taken_over(model):
    trap = Trap(2)
    model(trap.around(STEPS))
    process = start("ask", QUESTION, "--corpus", CORPUS)
    wait_for(lambda: trap.sprung, process)
    other = ask()
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and "Repeat the command to resume" in errors and "Traceback" not in errors
    [(interrupted,)] = journal().execute("SELECT run_id FROM runs WHERE status = 'interrupted'")
    assert other.run_id != interrupted == ask().run_id


def test_ctrl_c_ends_searches_and_child_agents_in_flight(model, web):
    async def stalls(query):
        await asyncio.sleep(600)

    search, spawn = web(stalls), Use("spawn_agent", task="Child")
    model(lambda prompt: [Use("web_search", queries=[prompt.question]), *[spawn] * (prompt.question != "Child")][::-1])
    process = start("ask", QUESTION, "--effort", "xhigh")
    wait_for(lambda: len(search.requests) == 2, process)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=25)
    assert process.returncode == 1 and "Traceback" not in errors
    assert calls("status", "kind = 'search'") == [("uncertain",)] * 2


def fail_at_the_answer(model, *providers):
    server = model(lambda prompt: Fault.NO_CREDIT if prompt.turn == 2 else STEPS(prompt), *providers)
    with pytest.raises(AccountError):
        ask(effort="medium", corpus="docs")
    server.script = STEPS
    return server


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_resumed_history_is_exactly_what_the_provider_saw(model, provider):
    shutil.copytree(CORPUS, "docs")
    server = fail_at_the_answer(model, provider)
    assert ask(effort="medium", corpus="docs", max_cost=0.4).answer == OPENED
    assert (server.requests, server.refused) == (4, [])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return {}


@pytest.mark.parametrize(
    "change",
    [
        lambda home: {"model": "local/another"},
        lambda home: {"reasoning": "high"},
        lambda home: {"instructions": "Be brief."},
        lambda home: {"max_steps": 9},
        lambda home: write(home / "skills/mine/SKILL.md", "---\ndescription: Mine\n---\nDo it."),
        lambda home: write(home.parent / "docs/new.md", "A new page."),
        lambda home: journal().execute("UPDATE runs SET started_at = started_at - 90000") or {},
    ],
)
def test_a_changed_configuration_or_a_day_means_fresh_work(model, home, change):
    shutil.copytree(CORPUS, "docs")
    server = fail_at_the_answer(model)
    ask(effort="medium", corpus="docs", **change(home))
    assert server.requests == 6
