"""A real `spadework serve` process, and a scripted model for it that a question can steer."""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from perplexity import AsyncPerplexity, Perplexity

from tests.support.command import start, wait_for
from tests.support.model_server import Fault, Say, Use, search_then_quote

KEY = "test-server-key"
QUESTION = "When did the Suez Canal open?"


class Script:
    """A question that ends in `#name` gets its answer only when that name is in `released`."""

    def __init__(self):
        self.released, self.waiting = set(), []

    async def __call__(self, prompt):
        question = prompt.question
        if prompt.results and "#" in question:
            self.waiting.append(name := question.rpartition("#")[2])
            while name not in self.released:
                await asyncio.sleep(0.01)
        if "(refuse)" in question:
            return Fault.BAD_KEY
        if "(skill)" in question and not prompt.turn:
            return Use("load_skill", name="canals")
        if "(read)" in question and prompt.turn == 1:
            return Use("fetch_url", urls=["1"], focus="length")
        if prompt.results and "(invent)" in question:
            return "🚢 The Suez Canal opened on 17 November 1869 [web:1][99]. Use `dates[1]`."
        if prompt.results and "(long)" in question:
            return Say("The Suez Canal opened on", cut_off=True)
        if prompt.results and "as JSON alone" in prompt.text:
            quote = "the Suez Canal opened on 17 November 1869"
            return json.dumps({"year": {"value": 1869, "quote": quote, "source": 1}})
        return search_then_quote(prompt)


@dataclass
class Served:
    process: subprocess.Popen
    home: Path
    log: Path
    url: str = ""
    key: str = KEY

    def client(self, **options):
        return Perplexity(**{"api_key": self.key, "base_url": self.url, "max_retries": 0, "timeout": 100} | options)

    def async_client(self):
        return AsyncPerplexity(api_key=self.key, base_url=self.url, max_retries=0, timeout=100)

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.home / "journal.sqlite")) as database:
            return database.execute(query, parameters).fetchall()

    def runs(self, question):
        return [status for (status,) in self.sql("SELECT status FROM runs WHERE question = ?", question)]


def environment(home, variables):
    ours = re.compile(r"SPADEWORK_.*|.*_API_KEY|.*_BASE_URL")
    inherited = {name: value for name, value in os.environ.items() if not ours.fullmatch(name)}
    return inherited | {"SPADEWORK_HOME": str(home), "SPADEWORK_DOWNLOAD_VOCABULARY": "false"} | variables


@contextmanager
def served(folder, variables, *arguments):
    home, log = folder / "home", folder / "serve.log"
    with log.open("w") as file:
        process = start("serve", "--port", 0, *arguments, env=environment(home, variables), cwd=folder, stderr=file)
    with process:
        try:
            wait_for(lambda: re.search(r"Listening on \S+\n", log.read_text()) or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            key = variables.get("SPADEWORK_API_KEY") or (home / "api-key").read_text().strip()
            yield Served(process, home, log, re.search(r"Listening on (\S+)", log.read_text())[1], key)
        finally:
            process.terminate()
