import asyncio
import subprocess
import sys

import pydantic
import pytest

import spadework
from spadework.journal import journal
from tests.support.command import CORPUS, wait_for
from tests.support.model_server import Use
from tests.support.research import OPENED, QUESTION, ask, in_turns

SCRIPT = in_turns(Use("web_search", queries=["Suez Canal"]), OPENED)


def test_every_exported_name_exists():
    assert all(getattr(spadework, name) for name in spadework.__all__)


def test_the_plain_and_async_forms_work_under_a_running_event_loop(model):
    async def notebook_cell():
        together = await asyncio.gather(*(spadework.ask_async(QUESTION, corpus=CORPUS) for _ in range(2)))
        return [ask(), *together], await spadework.search_async("Kiel", corpus=CORPUS)

    model(SCRIPT)
    answers, found = asyncio.run(notebook_cell())
    assert {answer.answer for answer in answers} == {OPENED} and len({answer.run_id for answer in answers}) == 3
    assert found.results[0].title == "Kiel Canal"


def test_cancelling_the_caller_interrupts_the_run(model):
    async def stalls(prompt):
        await asyncio.sleep(600)

    async def give_up():
        task = asyncio.ensure_future(spadework.ask_async(QUESTION, corpus=CORPUS))
        await asyncio.to_thread(wait_for, lambda: server.requests)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    server = model(stalls)
    asyncio.run(give_up())
    wait_for(lambda: journal().value("SELECT status FROM runs") == "interrupted")
    assert journal().value("SELECT status FROM calls") == "uncertain"


def test_a_pydantic_model_is_a_schema(model):
    class Canal(pydantic.BaseModel):
        opened: int

    reply = '{"opened": {"value": 1869, "quote": "opened on 17 November 1869", "source": 1}}'
    model(in_turns(Use("web_search", queries=["Suez Canal"]), reply))
    assert Canal(**ask(schema=Canal).data) == Canal(opened=1869)


USERS_FLOW = """
import logging, os, sys
from flows import mine
from tasks import mine
logging.basicConfig(level=logging.INFO, format="MINE %(message)s")
import spadework

def state():
    return list(logging.getLogger().handlers), logging.getLogger().level, dict(os.environ)

before = state()
spadework.ask("Suez?", corpus=sys.argv[1])
assert state() == before

from prefect import flow, get_client, runtime, task
from prefect.settings import get_current_settings
from spadework.journal.runs import find_run

@task
def lookup():
    return spadework.ask("Suez?", corpus=sys.argv[1])

@flow
def theirs():
    settings = get_current_settings()
    answer = lookup()
    assert get_current_settings() == settings
    with get_client(sync_client=True) as client:
        child = client.read_flow_run(find_run(answer.run_id).flow_run_id)
        assert str(client.read_task_run(child.parent_task_run_id).flow_run_id) == runtime.flow_run.id
    return answer.answer

print(theirs())
"""


def test_it_works_inside_a_users_own_flow_beside_their_own_flows_and_tasks_packages(model, tmp_path):
    for package in ("flows", "tasks"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("mine = 1")
    (tmp_path / "theirs.py").write_text(USERS_FLOW)
    model(SCRIPT)
    done = subprocess.run([sys.executable, "theirs.py", CORPUS], capture_output=True, text=True, timeout=200)
    assert done.stdout.strip() == OPENED, done.stderr
