"""Start, find and stop the private Prefect server. This module does not import Prefect."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from spadework.errors import SpadeworkError, StorageError
from spadework.orchestration.record import Server, database_id, live_process, read_record, register_user
from spadework.settings import home, settings

__all__ = ["Server", "default_folder", "ensure_server", "launch_server", "running_server", "stop_server"]

_DAEMON = "spadework.orchestration.daemon"
_LOG = "server.log"
_START_TIMEOUT_S = 180
_STOP_TIMEOUT_S = 10
_POLL_S = 0.05
_ATTEMPTS = 2
_MAX_LOG_BYTES = 1_000_000
# The server needs no vendor's key and none of the user's Prefect settings, so it gets only these.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT")

_lock = threading.Lock()
_launched: dict[Path, subprocess.Popen[bytes]] = {}


def ensure_server(notify: Callable[[str], None], folder: Path | None = None) -> Server:
    """The server, started if need be. It stays up while this process lives."""
    folder = folder or default_folder()
    deadline = time.monotonic() + _START_TIMEOUT_S
    child, failures = launch_server(notify, folder), 0
    while not (server := running_server(folder)):
        time.sleep(_POLL_S)
        if not child or child.poll() is not None:  # It failed, or another server held the folder and may have gone.
            failures += bool(child and child.returncode)
            child = launch_server((lambda _: None) if child else notify, folder) if failures < _ATTEMPTS else None
        if failures == _ATTEMPTS or time.monotonic() > deadline:
            raise SpadeworkError(f"The Prefect server did not start: see {folder / _LOG}, or set PREFECT_API_URL")
    return server


def launch_server(notify: Callable[[str], None], folder: Path | None = None) -> subprocess.Popen[bytes] | None:
    """Start the server unless one is up or on its way, and do not wait for it."""
    folder = folder or default_folder()
    try:
        register_user(folder)
        with _lock:
            if (child := _launched.get(folder)) and child.poll() is None:
                return child
            if _server_process(folder, read_record(folder)):
                return None
            _launched[folder] = child = _spawn(folder)
    except OSError as error:
        raise StorageError(f"Cannot start the Prefect server in {folder}: {error.strerror}") from error
    notify("Starting a private Prefect server in the background. It exits when idle, or on `spadework stop`.")
    return child


def running_server(folder: Path | None = None) -> Server | None:
    folder = folder or default_folder()
    server = read_record(folder)
    # A server whose database was deleted is about to exit.
    usable = server and server.ready and server.database == database_id(folder) and _server_process(folder, server)
    return server if usable else None


def stop_server(folder: Path | None = None) -> bool:
    """Whether there was a server to stop."""
    folder = folder or default_folder()
    server = read_record(folder)
    if not (server and (process := _server_process(folder, server))):
        return False
    for end in (process.terminate, process.kill):
        with suppress(psutil.NoSuchProcess):
            end()
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        while live_process(server.process) and time.monotonic() < deadline:
            time.sleep(_POLL_S)
    return True


def default_folder() -> Path:
    return home() / "prefect"


def _server_process(folder: Path, server: Server | None) -> psutil.Process | None:
    """The recorded process, if its start time and command line prove that it is this folder's server."""
    process = live_process(server.process) if server else None
    with suppress(psutil.Error):
        if process and process.cmdline()[-3:-1] == [_DAEMON, str(folder)]:
            return process
    return None


def _spawn(folder: Path) -> subprocess.Popen[bytes]:
    with (folder / _LOG).open("ab") as log:
        if log.tell() > _MAX_LOG_BYTES:
            log.truncate(0)
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", _DAEMON, str(folder), str(settings().server_idle_s)],
            cwd=folder,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, name="spadework-server-reaper", daemon=True).start()
    return child
