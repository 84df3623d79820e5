"""A server takes seconds to start, so each test takes one through several stages."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from spadework.errors import SpadeworkError
from spadework.orchestration.record import DATABASE, Server, identity, live_process, read_record, write_record
from spadework.orchestration.server import default_folder, ensure_server, running_server, stop_server
from tests.orchestration.flows import eventually, script

USE_SERVER = """
    from spadework.orchestration.server import ensure_server
    print(ensure_server(lambda message: print(message, file=sys.stderr)).process, flush=True)
    assert "prefect" not in sys.modules
"""


@pytest.fixture
def folder(home):
    yield default_folder()
    stop_server()


@pytest.fixture
def used_folder(folder, prefect_server, monkeypatch):
    """A folder with a database, copied from the shared server's to save migrating one."""
    shared = Path(live_process(prefect_server.process).cwd())
    for name in prefect_server.variables:
        monkeypatch.delenv(name)
    folder.mkdir()
    shutil.copy(shared / "database.version", folder)
    (folder / "ui").symlink_to(shared / "ui")
    with closing(sqlite3.connect(shared / DATABASE)) as source, closing(sqlite3.connect(folder / DATABASE)) as copy:
        source.backup(copy)
    return folder


def count_flows(server, **options):
    return httpx.post(f"{server.api_url}/flows/count", trust_env=False, timeout=60, **options)


def test_two_first_runs_share_one_private_server_despite_what_a_dead_one_left(folder, configure):
    configure(OPENAI_API_KEY="sk-test", SPADEWORK_SERVER_IDLE_S=0.5)
    folder.mkdir()
    (folder / DATABASE).write_bytes(b"not a database" * 1000)
    (folder / "database.version").write_text("3")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        stale = Server(taken.getsockname()[1], "spadework:old", identity(os.getpid()), ready=True)
        write_record(folder, stale)
        users = [script(USE_SERVER + "    import time; time.sleep(200)") for _ in range(2)]
        try:
            names = {user.stdout.readline().strip() for user in users}
            server = running_server()
            assert names == {server.process}
            assert server.port != stale.port
            assert server.auth != stale.auth
            os.killpg(users[0].pid, signal.SIGKILL)
            said = users[0].communicate()[1]  # Returns only if the server holds neither pipe.
            check_is_private(server, folder)
            with pytest.raises(subprocess.TimeoutExpired):
                users[1].wait(2)
            assert running_server() == server  # Idle for longer than the setting, but one user is alive.
        finally:
            for user in users:
                user.kill()

    assert "Starting a private Prefect server" in said + users[1].communicate()[1]
    eventually(lambda: not live_process(server.process))
    assert running_server() is None


def check_is_private(server, folder):
    process = live_process(server.process)
    assert {connection.laddr.ip for connection in process.net_connections()} == {"127.0.0.1"}
    assert "sk-test" not in json.dumps(process.environ())
    assert server.auth not in " ".join(process.cmdline())
    assert stat.S_IMODE((folder / "server.json").stat().st_mode) == 0o600
    assert count_flows(server).status_code == 401
    reply = count_flows(server, auth=tuple(server.auth.split(":")), headers={"Origin": "http://other.test"})
    assert reply.json() == 0
    assert "access-control-allow-origin" not in reply.headers
    assert "<html" in httpx.get(server.ui_url, trust_env=False, timeout=60).text


def test_flows_outlive_the_server_and_its_history_catches_up(used_folder):
    process = script("""
        from datetime import datetime
        from spadework.orchestration.record import live_process
        from spadework.orchestration.runtime import *
        from spadework.orchestration.artifacts import publish_markdown
        from spadework.orchestration.server import default_folder, running_server
        start_early()
        from tests.orchestration.flows import *
        from prefect.states import Completed

        def kill_and_go_on(key):
            live_process(running_server().process).kill()
            eventually(lambda: not running_server())
            publish_markdown("answer", "text")
            log("still here")
            return work.map([key + "1", key + "2"], "after", lambda: key).result()

        def job():
            first = run_for_id(lambda: kill_and_go_on("a"))
            return first, run_for_id(), flow_run_id()

        runs = run(job)
        print(*[state_of(each)["type"] for each in runs], read("logs", runs[0])[0]["message"])

        with client() as prefect:
            theirs = prefect.create_flow_run(do, state=Completed()).id
        before = datetime.now()
        kept = run_for_id()
        assert prune_history(before) >= 3
        print(*[len(read("flow_runs", str(each))) for each in (*runs, theirs, kept)])

        def beyond_repair():
            kill_and_go_on("b")
            (default_folder() / "server.json").unlink()
            (default_folder() / "server.json").mkdir()
            return [run(lambda: work("b1", "again", None)) for _ in range(2)]

        print(*run(beyond_repair))
    """)
    out, err = process.communicate()

    assert out.splitlines() == ["COMPLETED COMPLETED COMPLETED still here", "0 0 0 1 1", '"b" "b"'], err
    assert [line.split(" in ")[0] for line in err.splitlines()] == ["Starting a private Prefect server"] * 3
    assert process.returncode == 0


def test_a_server_whose_database_is_deleted_is_replaced_at_the_same_address(used_folder):
    first = ensure_server(print)
    (used_folder / DATABASE).unlink()
    second = ensure_server(print)

    assert second.process != first.process
    assert second.variables == first.variables
    assert count_flows(second, auth=tuple(second.auth.split(":"))).json() == 0
    assert [stop_server(), stop_server(), live_process(second.process)] == [True, False, None]


@pytest.mark.parametrize("record", [b"", b"[1]", b'{"port": "x"}', b"\xff"])
def test_a_broken_record_means_no_server(folder, record):
    folder.mkdir()
    (folder / "server.json").write_bytes(record)
    assert (read_record(folder), running_server(), stop_server()) == (None, None, False)


def test_a_process_that_is_not_the_server_is_never_stopped(folder):
    folder.mkdir()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        write_record(folder, Server(1, "a:b", identity(other.pid), ready=True))
        assert not stop_server()
        other.communicate(b"\n")
    assert other.returncode == 0


def test_a_server_that_cannot_start_names_its_log(folder):
    (folder / "server.json").mkdir(parents=True)
    with pytest.raises(SpadeworkError, match=r"did not start: see .*server\.log"):
        ensure_server(print)
