"""docs/commands.md. Renew it with `python -m spadework.cli.reference > docs/commands.md`."""

from collections.abc import Sequence
from typing import Any

from typer.main import get_command

from spadework.cli.app import build_app

JSON = "--json"
INTRODUCTION = """\
# Commands

Results go to standard output, and progress to standard error. The exit status is 0 when the work is done, 1 when it
failed or left rows undone, and 2 for bad usage or input. `--json` prints JSON Lines.
This page is generated from the code."""


def reference() -> str:
    root: Any = get_command(build_app())
    blocks, panel = [INTRODUCTION], None
    groups: dict[str, list[Any]] = {}
    for name, command in root.commands.items():
        if panel != (panel := command.rich_help_panel):
            blocks.append(f"## {panel}")
        blocks += [f"### {name}", _summary(command), _table(_in_panel(command, None))]
        groups |= {title: _in_panel(command, title) for title in _panels(command)}
    blocks.append("## Shared options")
    for title, parameters in groups.items():
        blocks += [f"### {title}", _table(parameters)]
    return "\n\n".join(filter(None, blocks))


def _panels(command: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, (parameter.rich_help_panel for parameter in command.params))))


def _in_panel(command: Any, title: str | None) -> list[Any]:
    return [one for one in command.params if one.rich_help_panel == title and JSON not in one.opts]


def _summary(command: Any) -> str:
    more = [f"`{JSON}`" for parameter in command.params if JSON in parameter.opts]
    more += [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in _panels(command)]
    return str(command.help) + (f" Also takes: {', '.join(more)}." if more else "")


def _table(parameters: Sequence[Any]) -> str:
    rows = [f"| `{_usage(parameter)}` | {parameter.help}{_note(parameter)} |" for parameter in parameters]
    return "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows]) if rows else ""


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name: str = parameter.metavar or parameter.name.upper()
        return name if parameter.required else f"[{name}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or parameter.opts[0].split('-')[-1].upper()}"


def _note(parameter: Any) -> str:
    if parameter.required and parameter.param_type_name == "option":
        return " Required."
    return f" Default: {parameter.default}." if parameter.default else ""


if __name__ == "__main__":
    print(reference())
