"""A user's server that misbehaves, played by a proxy in front of the real one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from spadework.errors import SpadeworkError
from spadework.orchestration.artifacts import publish_markdown
from spadework.orchestration.runtime import finish
from tests.orchestration.flows import run, run_for_id, state_of, work


@pytest.fixture
def faults(prefect_server, configure):
    """A list of what to do to the next writes: a status to answer with, or None to hang up."""
    planned = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if planned and self.command == "POST":
                status, content = planned.pop(0), b"<html>Sorry</html>"
            else:
                reply = upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
                status, content = reply.status_code, reply.content
            if status:
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST

    with (
        httpx.Client(base_url=prefect_server.ui_url, trust_env=False, timeout=60) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        configure(PREFECT_API_URL=f"http://127.0.0.1:{proxy.server_port}/api")
        yield planned
        finish(10)
        proxy.shutdown()


def test_a_busy_server_that_hangs_up_still_records_the_run(faults):
    faults += [503, None]
    run_id = run_for_id(lambda: faults.extend([None, 503]))
    assert state_of(run_id)["type"] == "COMPLETED"


def test_a_server_that_is_not_prefects_is_a_clear_error(faults):
    faults.append(200)
    with pytest.raises(SpadeworkError, match="not Prefect's"):
        run(lambda: 1)


def test_a_server_that_breaks_mid_run_does_not_stop_the_flows(faults):
    def job():
        faults.extend([500] * 100)
        publish_markdown("answer", "text")
        return run(lambda: work("a", "a", lambda: 1))

    assert [run(job), run(lambda: 2)] == ["1", 2]
