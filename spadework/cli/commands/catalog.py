"""`levels` and `skills`."""

from typing import Annotated

from typer import Argument

from spadework.cli import options
from spadework.cli.terminal import show, show_json, show_table


def levels(
    level: Annotated[str | None, Argument(help="Show every field of this level, or of NAME@VERSION.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show the effort levels."""
    from spadework.levels.profiles import level_names, releases, resolve
    from spadework.spending.money import format_usd

    found = sorted(map(resolve, [level] if level else level_names()), key=lambda pair: pair[1].total_cost_usd)
    versions = {effort: releases(effort.partition("@")[0]) for effort, _ in found}
    if as_json:
        for effort, fields in found:
            show_json(
                {"effort": effort, "versions": [known.version for known in versions[effort]], **fields.model_dump()}
            )
    elif level:
        [(effort, fields)] = found
        show(f"{effort}  {versions[effort][-1].description}", "bold")
        show(f"Versions: {', '.join(known.version + ' (withdrawn)' * known.withdrawn for known in versions[effort])}\n")
        notes = type(fields).model_fields
        show_table(["field", "value", ""], [(name, _text(value), notes[name].description) for name, value in fields])
    else:
        columns = ["level", "model", "steps", "calls", "cap", "minutes", "tools"]
        rows = [
            (
                effort,
                f.models[0],
                f.max_steps,
                f.max_tool_calls,
                format_usd(f.total_cost_usd),
                f"{f.max_minutes:g}",
                _text(f.tools),
            )
            for effort, f in found
        ]
        show_table(columns, rows, right=columns[2:6])


def skills(as_json: options.Json = False) -> None:
    """Show the skill tree, with what each skill costs in tokens when listed and when loaded."""
    from spadework.agent.skills import SkillTree
    from spadework.tokens import count_tokens

    tree = SkillTree.load()
    rows = [
        (path, count_tokens(f"- {path}: {skill.description}"), count_tokens(tree.disclosed(path)), skill.description)
        for path, skill in tree.by_path.items()
    ]
    if as_json:
        for row in rows:
            show_json(dict(zip(("skill", "listed_tokens", "loaded_tokens", "description"), row, strict=True)))
        return
    indented = [("  " * path.count("/") + path.rpartition("/")[2], *rest) for path, *rest in rows]
    show_table(["skill", "listed", "loaded", "description"], indented, right=["listed", "loaded"])
    listed = sum(row[1] for row in rows if "/" not in row[0])
    show(f"\nThe prompt holds {listed:,} tokens of these; preloading all would take {sum(row[2] for row in rows):,}.")


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else str(value)
