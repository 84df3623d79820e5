"""Level files: the released ones in `tier_profiles/`, and the user's in the home's `levels/`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from spadework.errors import InputError, first_problem
from spadework.levels.level import Level
from spadework.settings import TEXT_ENCODING, home

RELEASED = Path(__file__).parent.parent / "tier_profiles"
UNVERSIONED = "custom"
VERSION = re.compile(r"(\d{4}-\d\d-\d\d)\.(\d+)")


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str = ""
    versions: dict[str, dict[str, Any]]
    withdrawn: list[str] = []
    """Versions that the name no longer follows. Their pins still work."""


@dataclass(frozen=True, slots=True)
class Release:
    name: str
    version: str
    description: str
    path: Path
    fields: dict[str, Any]
    withdrawn: bool

    @property
    def effort(self) -> str:
        return f"{self.name}@{self.version}"


def user_folder() -> Path:
    return home() / "levels"


def level_names() -> list[str]:
    return sorted({path.stem.lower() for folder in (RELEASED, user_folder()) for path in _files(folder)})


def releases(name: str) -> list[Release]:
    """Every version of a level, oldest first."""
    found: dict[str, Release] = {}
    for path in (*_files(RELEASED), *_files(user_folder())):
        if path.stem.lower() == name:
            profile = read_profile(path)
            for version, fields in profile.versions.items():
                if version in found:
                    raise InputError(f"{path} redefines {name}@{version}, which is frozen; give it a new version")
                found[version] = Release(name, version, profile.description, path, fields, version in profile.withdrawn)
    return sorted(found.values(), key=lambda release: _order(release.version))


def resolve(effort: str) -> tuple[str, Level]:
    """`name` or `name@version`, as the resolved `name@version` and its level."""
    release = _release(effort, ())
    return release.effort, _level(release, ())


def read_profile(path: Path) -> Profile:
    try:
        return _parse(path.read_text(TEXT_ENCODING))
    except ValidationError as error:
        raise InputError.invalid(str(path), error) from error
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not a valid level file: {' '.join(str(error).split())}") from error


@lru_cache(maxsize=64)
def _parse(text: str) -> Profile:
    content = yaml.safe_load(text)
    if not isinstance(content, dict):
        raise ValueError("it must hold `field: value` lines")
    if "versions" not in content:
        return Profile(description=content.pop("description", ""), versions={UNVERSIONED: content})
    if isinstance(content["versions"], dict):
        for version in content["versions"]:
            if not VERSION.fullmatch(str(version)):
                raise ValueError(f"the version {version} is not written like 2027-01-02.0")
    return Profile.model_validate(content)


def _release(effort: str, extending: tuple[Release, ...]) -> Release:
    name, _, version = effort.strip().lower().partition("@")
    known = releases(name)
    if not known:
        raise InputError(f"Unknown effort level: {name}. The levels are {', '.join(level_names())}")
    if version in ("", "latest"):
        matches = [release for release in known if not release.withdrawn and release not in extending]
    else:
        matches = [release for release in known if release.version == version and release not in extending]
    if not matches and extending:
        raise InputError(f"{extending[-1].path} extends {effort}, which does not exist or leads back to it")
    if not matches:
        raise InputError(f"Unknown version: {effort}. There are {', '.join(release.effort for release in known)}")
    return matches[-1]


def _level(release: Release, extending: tuple[Release, ...]) -> Level:
    fields, chain = dict(release.fields), (*extending, release)
    base = _level(_release(str(fields.pop("extends")), chain), chain).model_dump() if "extends" in fields else {}
    if "models" in fields:  # A level that names only local models must not inherit a hosted small one.
        base.pop("small_models", None)
    try:
        return Level.model_validate(base | fields)
    except ValidationError as error:
        hint = ". To change only some fields of a level, name it under `extends`"
        lacks = error.errors()[0]["type"] == "missing"
        raise InputError(f"{release.path}: {first_problem(error)}{hint if lacks else ''}") from error


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))


def _order(version: str) -> tuple[str, int]:
    dated = VERSION.fullmatch(version)
    return (dated[1], int(dated[2])) if dated else ("9999", 0)
