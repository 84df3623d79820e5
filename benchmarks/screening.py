"""One screening job through Spadework, its peers and a bare client: a 200 ms model, 256 rows at once.

The peers are found in `$BENCHMARK_PEERS/curator` and `$BENCHMARK_PEERS/docetl`, each a virtual environment with
`bespokelabs-curator` or `docetl` installed. Times are of the whole process, start-up included.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.firms import INSTRUCTION, firms_model, right_rows, write_job
from benchmarks.harness import configure, measure, scratch_home
from benchmarks.shared import ROOT, report
from tests.support.command import COMMAND

ROWS, DOCETL_ROWS, CONCURRENCY, LATENCY_S = 20_000, 4000, 256, 0.2


def rate(name: str, folder: Path, rows: int, command: list[object], variables: dict[str, str]) -> float:
    done = measure(command, variables)
    assert done.status == 0 and right_rows(folder) == rows, done.errors
    report(f"Screening {rows:,} rows: {name}", f"{rows / done.seconds:,.0f} rows/s, {max(done.memory_mb):.0f} MB")
    return rows / done.seconds


def other(name: str, python: object, url: str, folder: Path, rows: int) -> float:
    write_job(folder, rows)
    # Both peers use LiteLLM, which ships the vocabularies that tiktoken would otherwise download.
    shipped = Path(str(python)).parent.parent.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    variables = {
        **dict.fromkeys(("HOME", "CURATOR_CACHE_DIR", "DOCETL_HOME_DIR"), str(folder)),
        **dict.fromkeys(("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"), str(next(shipped, folder))),
        **dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE", "CURATOR_DISABLE_RICH_DISPLAY"), "1"),
        **{"TELEMETRY_ENABLED": "false", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENAI_API_KEY": "sk-benchmark"},
    }
    script = ROOT / "benchmarks" / "peers" / f"with_{name}.py"
    return rate(name, folder, rows, [python, script, folder, url, CONCURRENCY, INSTRUCTION], variables)


def main() -> None:
    with scratch_home(), firms_model(LATENCY_S) as model, tempfile.TemporaryDirectory() as scratch:
        configure(model.variables | {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-benchmark"})
        folder, ours = Path(scratch), {}
        for name in ("local/firms", "openai/gpt-6-luna"):
            command = [COMMAND, *write_job(folder / "ours", ROWS), "--concurrency", CONCURRENCY, "--model", name]
            ours[name] = rate(f"Spadework, {name}", folder / "ours", ROWS, command, {})
        bare = other("aiohttp", sys.executable, model.url, folder / "bare", ROWS)
        report("Screening against the bare client", " / ".join(f"{speed / bare:.0%}" for speed in ours.values()))
        if peers := os.environ.get("BENCHMARK_PEERS"):
            sizes = {"curator": ROWS, "docetl": DOCETL_ROWS}
            best = max(
                other(name, Path(peers, name, "bin/python"), model.url, folder / name, rows)
                for name, rows in sizes.items()
            )
            times = " / ".join(f"{speed / best:.1f} times" for speed in ours.values())
            report("Screening against the faster peer, local / OpenAI format", times, target="2 times")


if __name__ == "__main__":
    main()
