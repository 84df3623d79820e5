"""Runs every benchmark that needs no real model, or those named: `python -m benchmarks [NAME...]`."""

import compileall
import subprocess
import sys

from benchmarks.shared import ROOT

NAMES = (
    *("ask", "orchestration", "retrieval", "indexing", "pages", "citations", "context", "wide"),
    *("screening", "scale", "machines", "server", "ledger", "tuning", "reader", "interfaces"),
)

if __name__ == "__main__":
    # As an install does, and has done for the baselines. Under PYTHONDONTWRITEBYTECODE, no run would.
    for package in ("spadework", "flows", "tasks"):
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| Measure | Result | Baseline | Target |\n|---|---|---|---|", flush=True)
    failed = [
        name
        for name in sys.argv[1:] or NAMES
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
    ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
