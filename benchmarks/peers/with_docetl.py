"""The screening job in DocETL. It runs in DocETL's own environment."""

import sys
from pathlib import Path

from docetl.runner import DSLRunner

folder, url, concurrency, instruction = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]
screen = {
    "name": "screen",
    "type": "map",
    "prompt": instruction + "\n\n{{ input.text }}",
    "output": {"schema": {"number": "integer", "listed": "boolean"}},
}
config = {
    "default_model": "openai/gpt-4o-mini",
    "default_lm_api_base": url,
    "datasets": {"firms": {"type": "file", "path": str(folder / "in.csv")}},
    "operations": [screen],
    "pipeline": {
        "steps": [{"name": "all", "input": "firms", "operations": ["screen"]}],
        "output": {"type": "file", "path": str(folder / "out.csv")},
    },
}
DSLRunner(config, max_threads=concurrency).load_run_save()
