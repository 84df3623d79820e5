"""Running the model's code in the sandbox."""

from collections.abc import Sequence

from pydantic import Field

from spadework.sandbox.script import ScriptResult
from spadework.tokens import BYTES_PER_TOKEN
from spadework.tools.base import Arguments, Outcome, Shown, Tool, ToolJob

MOST_OUTPUT_TOKENS = 2000


class Script(Arguments):
    code: str = Field(min_length=1, max_length=200_000)


class RunPython(Tool[Script, ScriptResult]):
    """Run Python in a sandbox with no files or network. Variables persist between calls; print only summaries.
    It can import json, re, csv, math, hashlib and datetime. These are ready to use, and each *_many returns one
    Result(ok, result, error) per input, in order:
    search.web_many(queries, limit=10, concurrency=8) and search.people_many(...) give [{id, url, title, snippet}];
    fetch_many(urls, task=None) gives {id, url, title, text};
    llm.extract_many(inputs, instruction, schema) takes texts, hits or pages and gives {each field, url, excerpts};
    Checkpoint(name) has has(key), record(key, value), get(key), values();
    canonical_url(url);
    deliver(rows, key=None) gives the user a table whose rows each have url and verbatim excerpts.
    """

    name = "run_python"
    arguments = Script
    value = ScriptResult
    inline = True

    def perform(self, job: ToolJob[Script]) -> Outcome[ScriptResult]:
        result: ScriptResult = job.agent.run.subflows.run_script(job.agent, job.key, job.arguments.code)
        return Outcome(result, result.error)

    def present(self, done: Sequence[tuple[ToolJob[Script], Outcome[ScriptResult]]]) -> Shown:
        [(job, outcome)] = done
        if (result := outcome.value) is None:
            return super().present(done)
        job.agent.sandbox = result.state
        for name, records in result.recorded.items():
            job.agent.checkpoints.setdefault(name, {}).update(records)
        chars = min(job.max_tokens, MOST_OUTPUT_TOKENS) * BYTES_PER_TOKEN * 3 // 4
        parts = [_shortened(result.output, chars), result.error and f"Error: {_shortened(result.error, chars // 2)}"]
        return Shown("\n".join(filter(None, parts)) or "The code ran and printed nothing.")


def _shortened(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text.strip()
    return f"{text[: chars * 2 // 3]}\n(… output cut: keep data in variables and print less …)\n{text[-chars // 3 :]}"
