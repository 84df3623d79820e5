"""The manual's examples run. A block marked `console` or `py` is only shown."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import spadework
from spadework import cli
from spadework.settings import Settings
from tests.support.command import COMMAND, CORPUS, ROOT
from tests.support.model_server import search_then_quote

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|sql)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def reader(prompt):
    """Quotes for a question. For a schema, it fills what the samples ask about."""
    if "response_format" not in prompt.body and "final answer as JSON" not in prompt.text:
        return search_then_quote(prompt)
    if prompt.may_use_tools and not prompt.results:
        return search_then_quote(prompt)
    if "response_format" not in prompt.body:
        return "{}"
    year = re.search(r"opened [^.]*?(\d{4})", prompt.text)
    names = prompt.body["response_format"]["json_schema"]["schema"]["properties"]
    found = year and {"value": int(year[1]), "quote": year[0]}
    return json.dumps({name: found if name.startswith("opened") else None for name in names})


def run_shell(block):
    """Plain commands run in this process, which saves starting one for each."""
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if not words or words[0] == "make":  # `.ci/run` is what runs those.
            continue
        if words[0] == "spadework" and not re.search(r"\$[(A-Z]| [|>] ", line):
            assert cli.run(words[1:]) == 0, line
        else:
            path = {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
            subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True, env=os.environ | path, timeout=200)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, model, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    model(reader)
    spadework.ask("When did the Suez Canal open?", corpus=CORPUS)
    names = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "sh":
            run_shell(block)
        elif language == "python":
            exec(block, names)
        else:
            assert spadework.sql(block).columns


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "models-and-search.md").read_text()
    assert [
        name
        for name, field in Settings.model_fields.items()
        if f"| `{name}` |" not in text or field.description not in text
    ] == []


def test_help_imports_nothing_heavy():
    code = "import sys, spadework.cli as cli; cli.run(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    assert not {"prefect", "pydantic", "duckdb", "aiohttp", "pyarrow"} & set(loaded)
