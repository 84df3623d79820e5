"""Prompts are files, in sets. A released level names its set, so a set never changes: copy it to change a word."""

from functools import cache
from pathlib import Path

import jinja2

from spadework.errors import InputError
from spadework.keys import digest

FOLDER = Path(__file__).parent


def render(prompts: str, name: str, /, **values: object) -> str:
    return _environment().get_template(f"{prompts}/{name}.md").render(values).strip()


@cache
def prompts_digest(prompts: str) -> str:
    folder = FOLDER / prompts
    texts = {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.md")}
    if not texts:
        raise InputError(f"There is no set of prompts called {prompts}")
    return digest(texts)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
