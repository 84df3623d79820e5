"""Runs every benchmark that needs no real model, or those named: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = (
    *("ask", "orchestration", "retrieval", "indexing", "pages", "citations", "context", "wide"),
    *("screening", "scale", "machines", "server", "ledger", "tuning", "reader", "interfaces"),
)

if __name__ == "__main__":
    print("| Measure | Result | Baseline | Target |\n|---|---|---|---|", flush=True)
    failed = [
        name
        for name in sys.argv[1:] or NAMES
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
    ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
