"""The private server's process: `python -m spadework.orchestration.daemon FOLDER IDLE_SECONDS`."""

import gc
import os
import secrets
import socket
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from spadework.orchestration.record import HOST, Server, identity, read_record, write_record

_SERVER_SETTINGS = {
    "ANALYTICS_ENABLED": "false",
    "UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "UI_API_URL": "/api",
    "LOGGING_LEVEL": "WARNING",
    "REGISTER_BLOCKS_ON_START": "false",  # A block registers its own type when it is saved.
    "DATABASE_MIGRATE_ON_START": "false",  # `database.prepare` does it, and only when it is due.
    "SERVICES_DB_VACUUM_ENABLED": "events,orphans",  # Deleting a run, as `prune` does, leaves its artifacts behind.
    "SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
}


def main(folder: Path, idle_s: float) -> None:
    try:
        # The wait lets a server that is on its way out finish.
        with FileLock(folder / "server.lock", timeout=0.5):
            _serve(folder, idle_s)
    except Timeout:
        return


def _serve(folder: Path, idle_s: float) -> None:
    os.umask(0o077)
    previous = read_record(folder)
    listener, kept_port = _listen(previous.port if previous else 0)
    # asyncio skips this for a socket made like ours, and each reply would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Whoever took the old port may have been sent the old password.
    auth = previous.auth if previous and kept_port else f"spadework:{secrets.token_urlsafe(18)}"
    server = Server(listener.getsockname()[1], auth, identity(os.getpid()), ready=False)
    write_record(folder, server)
    _configure(folder, server)
    gc.disable()  # Start-up makes many objects, and nearly all stay.

    from spadework.orchestration.hosting import host  # Prefect reads its settings when it is imported.

    host(folder, server, listener, idle_s)


def _listen(port: int) -> tuple[socket.socket, bool]:
    """A socket on the last port if that is free, so that running flows and open pages find the new server."""
    try:
        return socket.create_server((HOST, port)), True
    except (OSError, OverflowError):
        return socket.create_server((HOST, 0)), False


def _configure(folder: Path, server: Server) -> None:
    os.environ.update({f"PREFECT_SERVER_{name}": value for name, value in _SERVER_SETTINGS.items()})
    os.environ.update(
        DO_NOT_TRACK="1",
        PREFECT_HOME=str(folder),
        PREFECT_API_URL=server.api_url,
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        PREFECT_SERVER_API_AUTH_STRING=server.auth,
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=server.ui_url,
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(folder / "ui"),  # The default is inside the installed package.
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
    os._exit(0)  # Tearing down the interpreter would keep the next server waiting for a second or more.
