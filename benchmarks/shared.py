"""Where the public data is, and how a figure is printed."""

import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared" / "data"))


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def report(measure: str, figure: str, *, baseline: str = "", target: str = "") -> None:
    """One row of a Markdown table."""
    print(f"| {measure} | {figure} | {baseline} | {target} |", flush=True)
