"""The skill tree: folders of `SKILL.md` files in the Agent Skills format."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from spadework.errors import InputError
from spadework.frontmatter import read_front_matter
from spadework.settings import home, settings, user_path

BUILT_IN = Path(__file__).parent.parent / "skills"


class Skill(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    name: str = Field(pattern=r"^[\w-]{1,64}$")
    description: str = Field(min_length=1, max_length=1024)
    instructions: str = Field(min_length=1, max_length=262_144)
    parent: str = ""
    metadata: dict[str, object] = {}
    """`requires` names a tool without which the skill is not offered."""

    @property
    def path(self) -> str:
        return f"{self.parent}/{self.name}" if self.parent else self.name


class SkillTree:
    def __init__(self, skills: Iterable[Skill]) -> None:
        """A later skill replaces an earlier one with the same path."""
        self.by_path = dict(
            sorted({skill.path: skill for skill in skills}.items(), key=lambda item: item[0].split("/"))
        )

    @classmethod
    def load(cls, inline: Sequence[Skill] = (), built_in: Collection[str] | None = None) -> "SkillTree":
        """The built-in folders named, or all of them, and then the user's own."""
        shipped = {folder.name: folder for folder in sorted(BUILT_IN.glob("[!._]*/"))}
        if unknown := sorted(set(built_in or ()) - shipped.keys()):
            raise InputError(f"Unknown built-in skill: {unknown[0]}. They are {', '.join(shipped)}")
        for folder in settings().skill_folders:
            if not user_path(folder).is_dir():
                raise InputError(f"The skill folder {folder} does not exist")
        folders = [folder for name, folder in shipped.items() if built_in is None or name in built_in]
        folders += [home() / "skills", *(user_path(folder) for folder in settings().skill_folders)]
        return cls([*(skill for folder in folders for skill in _read_folder(folder)), *inline])

    def offered(self, tools: Collection[str], without: Collection[str]) -> "SkillTree":
        kept: dict[str, Skill] = {}
        for path, skill in self.by_path.items():
            needs = skill.metadata.get("requires")
            if path not in without and (not needs or needs in tools) and (not skill.parent or skill.parent in kept):
                kept[path] = skill
        return SkillTree(kept.values())

    def children(self, path: str = "") -> list[Skill]:
        return [skill for skill in self.by_path.values() if skill.parent == path]

    def disclosed(self, path: str) -> str:
        """What loading a skill shows: its instructions, and the names of its children."""
        lines = [f"- {child.path}: {child.description}" for child in self.children(path)]
        return "\n".join([self.by_path[path].instructions, *(["\nSkills under this one:", *lines] if lines else [])])

    def find(self, name: str) -> Skill | None:
        """By path, or by its last part alone."""
        return self.by_path.get(name) or next((skill for skill in self.by_path.values() if skill.name == name), None)


def _read_folder(folder: Path, parent: str = "") -> Iterable[Skill]:
    file = next((path for path in folder.glob("*.[mM][dD]") if path.name.lower() == "skill.md"), None)
    if file:
        try:
            skill = Skill.model_validate({"name": folder.name} | read_front_matter(file) | {"parent": parent})
        except ValidationError as error:
            raise InputError.invalid(str(file), error) from error
        yield skill
        parent = skill.path
    for child in sorted(folder.glob("[!.]*/")):
        yield from _read_folder(child, parent)
