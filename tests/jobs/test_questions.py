import pytest

from spadework.agent.control import Control
from spadework.agent.options import Options
from spadework.agent.planning import make_plan
from spadework.flows.questions import research_questions
from spadework.journal import journal
from spadework.spending.budget import set_cap, spent_nanos
from tests.support.command import CORPUS
from tests.support.model_server import Fault, model_server, search_then_quote

QUESTION = "When did the Suez Canal open?"


@pytest.fixture
def server(prefect_server, configure):
    with model_server(search_then_quote) as server:
        configure(**server.variables())
        yield server


def research(questions, private=False, **options):
    plan = make_plan(Options(effort="fast", corpus=CORPUS, private=private))
    return research_questions(questions, plan, Control(), kind="eval", title="a suite", **options)


def test_samples_of_one_question_are_researched_apart_and_reused_later(server):
    first = research([(QUESTION, 0), (QUESTION, 1), QUESTION])
    assert [row.status for row in first.rows] == ["ok"] * 3
    assert first.rows[0].run_id == first.rows[2].run_id != first.rows[1].run_id
    assert sum(row.cost_nanos for row in first.rows) == first.cost_nanos == round(server.billed_usd * 1e9)
    again = research([(QUESTION, 1)])
    assert (again.rows[0].answer, again.cost_nanos, server.requests) == (first.rows[1].answer, 0, 4)


def test_a_cap_above_the_job_leaves_rows_pending_and_hurries_none(server):
    set_cap("sweep", 50_100_000)
    result = research([(QUESTION, sample) for sample in range(3)], outer_scopes=("sweep",))
    assert sorted(row.status for row in result.rows) == ["ok", "pending", "pending"]
    assert (result.stop, spent_nanos("sweep")) == ("max_cost", result.cost_nanos)


def test_a_private_question_stays_out_of_items(server):
    server.script = lambda prompt: Fault.OVERFLOW
    research([QUESTION], private=True)
    assert "Suez" not in str(journal().execute("SELECT * FROM items") + journal().execute("SELECT question FROM runs"))
