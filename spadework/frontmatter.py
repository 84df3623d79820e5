"""Markdown files that start with YAML fields: skills and roles."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from spadework.errors import InputError
from spadework.settings import TEXT_ENCODING

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


def read_front_matter(path: Path) -> dict[str, Any]:
    """The fields, and the body as `instructions`."""
    try:
        return _parse(path.read_text(TEXT_ENCODING))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


@lru_cache(maxsize=256)
def _parse(text: str) -> dict[str, Any]:
    parts = FRONT_MATTER.fullmatch(text)
    if not parts or not isinstance(fields := yaml.safe_load(parts[1]), dict):
        raise ValueError("it must start with YAML fields between two `---` lines")
    return fields | {"instructions": parts[2].strip()}
