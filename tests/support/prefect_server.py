"""One real Prefect server for the whole test session, shared by xdist's workers.

With `TEST_PREFECT_FOLDER=/some/folder`, sessions share the server in that folder and leave it running. It exits by
itself when it has been idle for half an hour.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from spadework.orchestration.runtime import finish
from spadework.orchestration.server import ensure_server, stop_server

_KEPT = "TEST_PREFECT_FOLDER"
_SESSION = "TEST_PREFECT_SESSION_FOLDER"


def pytest_configure(config):
    """Workers inherit the environment of the controlling process, which owns the folder."""
    if hasattr(config, "workerinput"):
        return
    folder = Path(tempfile.mkdtemp(prefix="spadework-prefect-")).resolve()
    patch = pytest.MonkeyPatch()
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        patch.delenv(name)
    patch.setenv("PREFECT_HOME", str(folder))  # Hides the developer's own profile.
    patch.setenv(_SESSION, os.environ.get(_KEPT) or str(folder / "server"))

    def clean_up():
        finish(1)
        stop_server(folder / "server")
        shutil.rmtree(folder, ignore_errors=True)
        patch.undo()

    config.add_cleanup(clean_up)


@pytest.fixture
def prefect_server(home, configure):
    """Point this test, and the commands that it starts, at the shared server."""
    server = ensure_server(lambda _: None, Path(os.environ[_SESSION]).resolve())
    configure(**server.variables)
    return server
