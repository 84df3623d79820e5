"""The command with its own Prefect server, as a new user has it."""

import json

import psutil

from spadework.orchestration.server import running_server, stop_server
from tests.support.command import CORPUS, json_lines, spadework, start
from tests.support.model_server import model_server, search_then_quote
from tests.support.research import QUESTION


def test_two_first_runs_at_once_then_a_server_that_dies_mid_run(configure, request):
    request.addfinalizer(stop_server)
    runs = [start("ask", f"{QUESTION} ({number})", "--corpus", CORPUS, "--json") for number in range(2)]
    assert ["17 November 1869" in json.loads(run.communicate(timeout=200)[0])["answer"] for run in runs] == [True, True]
    assert running_server().auth in spadework("ui", "--no-browser").stdout

    def kills_the_server(prompt):
        if server := running_server():
            psutil.Process(int(server.process.partition("-")[0])).kill()
        return search_then_quote(prompt)

    with model_server(kills_the_server) as model:
        configure(**model.variables())
        [answer] = json_lines("ask", QUESTION, "--corpus", CORPUS)
    assert answer["evidence"] == "verified" and running_server() is None
    assert json_lines("sql", "SELECT COUNT(*) AS n FROM runs WHERE status = 'completed'") == [{"n": 3}]
    assert "No private Prefect server" in spadework("stop").stdout
