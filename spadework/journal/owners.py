"""Which process holds a run, a row or a reservation, and whether it is still alive."""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import psutil

from spadework.errors import SpadeworkError
from spadework.journal.database import Journal, journal
from spadework.journal.owed import catch_up

HEARTBEAT_S = 5
PRESUMED_DEAD_S = 60

_registering = threading.Lock()


def this_process() -> str:
    """Call it outside a transaction first: a rollback would undo the registration."""
    with _registering:
        return _register(journal())


def dead_owners() -> list[str]:
    rows = journal().execute("SELECT owner, host, pid, born_at, seen_at FROM owners")
    return [owner for owner, *process in rows if not _is_alive(*process)]


def _is_alive(host: str, pid: int, born_at: float, seen_at: float) -> bool:
    if host != _host(journal().shared):
        return time.time() - seen_at < PRESUMED_DEAD_S
    try:
        process = psutil.Process(pid)
        return abs(_born_at(process) - born_at) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@cache
def _register(database: Journal) -> str:
    owner = uuid4().hex
    born_at = _born_at(psutil.Process())

    def beat() -> None:
        database.execute(
            "INSERT INTO owners VALUES (?, ?, ?, ?, ?) ON CONFLICT (owner) DO UPDATE SET seen_at = excluded.seen_at",
            [owner, _host(database.shared), os.getpid(), born_at, time.time()],
        )

    def keep_beating() -> None:
        while True:
            time.sleep(HEARTBEAT_S)
            with suppress(SpadeworkError):
                beat()
                catch_up()

    beat()
    threading.Thread(target=keep_beating, name="spadework-heartbeat", daemon=True).start()
    return owner


def _born_at(process: psutil.Process) -> float:
    """Seconds since boot on Linux, where the reported date moves whenever the clock is set."""
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


@cache
def _host(shared: bool) -> str:
    """Where a process id means something. Containers can share a host name and a home, and cloned machines a name.

    A journal on one machine leaves the boot out, so that a reboot frees its runs at once.
    """
    namespace = boot = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")  # noqa: PTH115
        boot = Path("/proc/sys/kernel/random/boot_id").read_text("ascii") if shared else ""
    return f"{socket.gethostname()} {namespace} {boot}".strip()
