"""What a released version stored opens whole: its runs, its costs, its finished rows and its unfinished work."""

import shutil
import zipfile
from pathlib import Path

import pytest

import spadework
from spadework.journal import database
from tests.stored.homes import UNFINISHED, jobs, pages, script
from tests.support.research import OPENED


@pytest.mark.parametrize("next_format", [False, True])
@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_a_stored_home_opens(archive, next_format, home, model, web, monkeypatch, tmp_path):
    with zipfile.ZipFile(archive) as files:
        files.extractall(home)
    if next_format:
        later = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
        (later / "999_later.sql").write_text("ALTER TABLE budgets ADD COLUMN note TEXT;")
        monkeypatch.setattr(database, "migrations", lambda: sorted(later.iterdir()))
    server, search = model(script), web(pages)
    runs = spadework.sql("SELECT run_id, question, status, tags FROM runs ORDER BY started_at").rows
    assert [run["status"] for run in runs] == ["completed"] * 4 + ["failed"] and runs[0]["tags"] == ["kept"]
    assert spadework.sql("SELECT COUNT(*) AS n FROM calls WHERE cost_usd > 0").rows == [{"n": 11}]
    assert spadework.resume(runs[0]["run_id"]).answer == OPENED
    assert [job.reused for job in jobs()] == [3, 1] and server.requests == 0
    assert runs[-1]["question"] == UNFINISHED and spadework.resume(runs[-1]["run_id"]).evidence == "verified"
    assert (server.requests, search.requests) == (1, [])
    assert database.journal().value("SELECT version FROM meta") == len(database.migrations())
