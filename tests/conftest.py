import os
import signal

import pytest
from hypothesis import settings as hypothesis_settings

from spadework.settings import reload_settings

pytest_plugins = ["tests.support.postgres", "tests.support.prefect_server", "tests.support.research"]

# A shell starts background jobs with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A clean home and working folder, with no keys and no downloads."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name.startswith("SPADEWORK_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SPADEWORK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SPADEWORK_DOWNLOAD_VOCABULARY", "false")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "no-vocabulary"))
    monkeypatch.chdir(tmp_path)
    reload_settings()
    return tmp_path / "home"


@pytest.fixture
def configure(monkeypatch):
    """Set environment variables for this process and the commands that it starts."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        reload_settings()

    return set_variables
