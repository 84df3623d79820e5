"""The work that a stored home holds. At a release that changes the format: `python -m tests.stored.homes NAME.zip`."""

import os
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import spadework
from spadework.documents import Document
from spadework.errors import AccountError
from spadework.journal import journal
from spadework.orchestration.server import stop_server
from tests.jobs.firms import firms, read_firm, screen
from tests.support.model_server import Fault, Use, model_server
from tests.support.research import OPENED, QUESTION, in_turns
from tests.support.search_server import search_server

EFFORT = "low@2027-01-02.0"
UNFINISHED = "When was it opened?"


def pages(query):
    return [Document(url="https://a.example/suez", title="Suez", text="The Suez Canal opened on 17 November 1869.")]


def script(prompt):
    return in_turns(Use("web_search", queries=["Suez Canal"]), OPENED)(prompt) if prompt.tools else read_firm(prompt)


def jobs():
    return screen(firms(range(3))), spadework.bulk([QUESTION], effort=EFFORT)


def write(archive):
    with tempfile.TemporaryDirectory() as home, model_server(script) as model, search_server(pages) as search:
        os.environ.update(model.variables() | search.variables("perplexity"), SPADEWORK_HOME=home)
        spadework.ask(QUESTION, effort=EFFORT, tags=["kept"])
        jobs()
        model.script = lambda prompt: Fault.NO_CREDIT if prompt.turn else script(prompt)
        with suppress(AccountError):
            spadework.ask(UNFINISHED, effort=EFFORT)
        stop_server()
        journal().execute("DELETE FROM owners")
        journal().execute("VACUUM INTO ?", [f"{home}/copy.sqlite"])
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as files:
            files.write(f"{home}/copy.sqlite", "journal.sqlite")
            files.write(f"{home}/ledger.duckdb", "ledger.duckdb")


if __name__ == "__main__":
    write(Path(__file__).with_name(sys.argv[1]))
