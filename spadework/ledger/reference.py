"""The schema reference in docs/sql.md. Print it with `python -m spadework.ledger.reference`."""

from spadework.ledger.schema import tables
from spadework.ledger.views import MEASURE_NOTES, VIEWS


def reference() -> str:
    lines = ["## Tables"]
    for name, table in tables().items():
        lines += ["", f"### {name}", "", table.comment, "", "| Column | Type | Holds |", "|---|---|---|"]
        lines += [f"| `{column.name}` | {column.type} | {column.comment} |" for column in table.columns]
    lines += [
        "",
        "## Views",
        "",
        "Each `cost_by_*` view ends with these columns:",
        "",
        "| Column | Holds |",
        "|---|---|",
    ]
    lines += [f"| `{name}` | {note} |" for name, note in MEASURE_NOTES.items()]
    lines += ["", "| View | Shows | Its own columns |", "|---|---|---|"]
    for name, view in VIEWS.items():
        shared = MEASURE_NOTES if name.startswith("cost_by_") else {}
        own = "<br>".join(f"`{column}`: {note}" for column, note in view.columns.items() if column not in shared)
        lines.append(f"| `{name}` | {view.comment} | {own} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
