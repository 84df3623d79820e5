"""Roles for child agents: those in the prompt set, and the user's in the home's `roles/`."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from spadework import prompts
from spadework.errors import InputError
from spadework.frontmatter import read_front_matter
from spadework.settings import home


class Role(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str
    instructions: str
    model: str = "main"
    """`main`, `small`, or a model's name."""
    tools: tuple[str, ...] | None = None
    """A child never has a tool that its parent lacks. None: all of the parent's."""
    max_steps: NonNegativeInt = 30


def load_roles(prompt_set: str) -> dict[str, Role]:
    folders = [prompts.FOLDER / prompt_set / "roles", home() / "roles"]
    roles = {}
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.md"))):
        try:
            role = Role.model_validate({"name": path.stem} | read_front_matter(path))
        except ValidationError as error:
            raise InputError.invalid(str(path), error) from error
        roles[role.name] = role
    return roles
