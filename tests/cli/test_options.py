import pytest

import spadework
from spadework.cli import run
from spadework.cli.options import for_api
from spadework.cli.reference import reference
from spadework.errors import InputError
from spadework.journal.runs import RunStatus, finish_run, start_run
from tests.support.command import CORPUS, ROOT


def test_the_command_reference_is_current():
    renew = "Run `python -m spadework.cli.reference > docs/commands.md`"
    assert (ROOT / "docs" / "commands.md").read_text() == f"{reference()}\n", renew


def test_assignments_are_read_as_yaml_and_zero_counts_as_given():
    values = {"overrides": ["search-results=5", "tools=[a]"], "vary": ["x=1,2", "x=3"], "max_steps": 0, "model": None}
    assert for_api(values) == {
        "overrides": {"search_results": 5, "tools": ["a"]},
        "vary": {"x": [1, 2, 3]},
        "max_steps": 0,
    }


@pytest.mark.parametrize("text", ["tools", "tools=[a", "prompts=2027-13-45"])
def test_a_bad_assignment_is_bad_usage(text, capsys):
    assert run(["ask", "When?", "--corpus", str(CORPUS), "--set", text]) == 2
    assert "--set takes FIELD=VALUE" in capsys.readouterr().err


def test_a_lone_string_is_one_query_or_source():
    assert [found.query for found in spadework.search_many("Kiel", corpus=CORPUS)] == ["Kiel"]
    [page] = spadework.fetch_many(str(ROOT / "README.md"))
    assert "Spadework" in page.text


def test_search_takes_the_commands_options_and_no_others(web):
    server = web(lambda *_: [])
    with pytest.raises(spadework.SpadeworkError, match="cap"):
        spadework.search("Kiel", search="perplexity", max_cost=0)
    with pytest.raises(InputError, match="limt: unknown field"):
        spadework.search("Kiel", search="perplexity", limt=1)
    assert not server.requests


@pytest.mark.parametrize(("kind", "offered"), [("bulk", True), ("tune", False)])
def test_show_offers_resume_only_where_it_works(kind, offered, capsys):
    record = start_run(kind, "key", question="Canals", request="")
    finish_run(record.run_id, RunStatus.INTERRUPTED)
    assert run(["show", record.run_id]) == 0
    assert ("spadework resume" in capsys.readouterr().out) == offered
