"""Starting, stopping and killing the server."""

import socket
from concurrent.futures import ThreadPoolExecutor

import perplexity
import pytest

from spadework.cli import run
from tests.server.served import QUESTION, Script, served
from tests.support.command import CORPUS, kill, wait_for
from tests.support.model_server import model_server


def test_runs_and_the_generated_key_outlast_a_kill_and_a_stop(tmp_path, prefect_server):
    background, foreground = f"{QUESTION} #background", f"{QUESTION} #foreground"
    with model_server(script := Script()) as model, ThreadPoolExecutor() as pool:
        setup = (tmp_path, model.variables(), "--corpus", CORPUS, "--concurrency", 2)

        with served(*setup) as first, first.client() as client:
            assert first.url.startswith("http://127.0.0.1:") and first.key in first.log.read_text()
            assert (first.home / "api-key").stat().st_mode & 0o777 == 0o600
            queued = client.responses.create(input=background, background=True)
            lost = pool.submit(client.responses.create, input=foreground)
            wait_for(lambda: len(script.waiting) == 2)
            with pytest.raises(perplexity.RateLimitError) as refusal:
                client.responses.create(input=QUESTION)
            assert int(refusal.value.response.headers["Retry-After"]) > 0
            kill(first.process)
            assert isinstance(lost.exception(), perplexity.APIConnectionError)

        with served(*setup) as second, second.client() as client:
            assert second.key == first.key and second.key not in second.log.read_text()
            wait_for(lambda: script.waiting.count("background") == 2)  # Nobody asked for it.
            script.released.add("background")
            assert (
                list(client.responses.retrieve(queued.id, stream=True, starting_after=0))[-1].type
                == "response.completed"
            )

            retry = {"x-stainless-retry-count": "1"}
            stopped = pool.submit(client.responses.create, input=foreground, extra_headers=retry)
            wait_for(lambda: script.waiting.count("foreground") == 2)
            second.process.terminate()
            assert stopped.exception().status_code == 503
            assert second.process.wait(60) == 0

        assert (second.runs(background), second.runs(foreground)) == (["completed"], ["interrupted"])
        assert sum(not prompt.results for prompt in model.prompts) == 2  # No finished step was bought again.


def test_it_refuses_to_start_without_what_it_needs(capsys):
    def refusal(*arguments):
        assert run(list(map(str, arguments))) == 2
        return capsys.readouterr().err

    reader = ("--model", "builtin/reader")
    assert "No model is configured" in refusal("serve", "--corpus", CORPUS)
    assert "Nothing to search" in refusal("serve", *reader)
    assert "Nothing to search" in refusal("mcp")
    assert "max_cost" in refusal("serve", *reader, "--corpus", CORPUS, "--max-cost", "nan")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("serve", *reader, "--corpus", CORPUS, "--port", taken.getsockname()[1])
