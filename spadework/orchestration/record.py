"""The files through which the private server and the processes that use it find each other."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

HOST = "127.0.0.1"
DATABASE = "prefect.db"
_RECORD = "server.json"
_USERS = "users"


@dataclass(frozen=True)
class Server:
    """The record outlives the server, so that the next one keeps its address and password."""

    port: int
    auth: str = field(repr=False)  # "user:password", which is also what the UI asks for.
    process: str
    ready: bool
    database: int | None = None  # Tells the file that the server opened from a later one of the same name.

    @property
    def ui_url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def api_url(self) -> str:
        return f"{self.ui_url}/api"

    @property
    def variables(self) -> dict[str, str]:
        """What points another Prefect process, such as a worker, at this server."""
        return {"PREFECT_API_URL": self.api_url, "PREFECT_API_AUTH_STRING": self.auth}


def read_record(folder: Path) -> Server | None:
    try:
        return Server(**json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write_record(folder: Path, server: Server) -> None:
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:  # Made with mode 600.
        json.dump(asdict(server), file)
    Path(file.name).replace(folder / _RECORD)


def database_id(folder: Path) -> int | None:
    try:
        return (folder / DATABASE).stat().st_ino
    except FileNotFoundError:
        return None


def identity(pid: int) -> str:
    """A name for a process that a later one with the same id does not share, even if the clock is set."""
    started = psutil.Process(pid).create_time()
    return f"{pid}-{started - psutil.boot_time() if psutil.LINUX else started:.2f}"


def live_process(name: str) -> psutil.Process | None:
    try:
        process = psutil.Process(int(name.partition("-")[0]))
        return process if identity(process.pid) == name and process.status() != psutil.STATUS_ZOMBIE else None
    except (psutil.Error, ValueError):
        return None


def register_user(folder: Path) -> None:
    """Keep the server up for as long as this process lives."""
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / _USERS).mkdir(exist_ok=True)
    (folder / _USERS / identity(os.getpid())).touch()


def has_users(folder: Path) -> bool:
    """Whether a process used the server since the last look. Those that have ended are forgotten."""
    marks = list((folder / _USERS).glob("*"))
    for mark in marks:
        if not live_process(mark.name):
            mark.unlink(missing_ok=True)
    return bool(marks)
