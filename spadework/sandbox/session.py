"""Running one script in pydantic-monty: a separate process with no files, network or environment."""

import base64
import time
import zlib
from pathlib import Path
from typing import Any

from pydantic_monty import Monty, MontyError, MontyRuntimeError, MontySession, MontySyntaxError, ResourceLimits

from spadework.agent.state import Agent
from spadework.journal.results import save_page, saved_page
from spadework.sandbox.script import ScriptResult
from spadework.sandbox.sdk import Sdk

PRELUDE = Path(__file__).with_name("prelude.py")
MEMORY_BYTES = 256_000_000
OUTPUT_CHARS = 50_000
HOST_CALLS = 500_000
SLEEP_S = 10
NO_MODULE = "\nTo reach the web, call search.web_many(queries) or fetch_many(urls). They need no import."
RESET = "Variables are as they were before this script; checkpoints keep what it recorded."


def run_script(agent: Agent, sdk: Sdk, code: str) -> ScriptResult:
    seconds = max(min(agent.run.plan.level.script_seconds, agent.work_deadline - time.monotonic()), 0.05)
    limits = ResourceLimits(
        max_feed_duration_secs=seconds,
        max_memory=MEMORY_BYTES,
        max_suspensions=HOST_CALLS,
        max_total_sleep_secs=min(SLEEP_S, seconds),
    )
    output = _Output()
    try:
        with Monty(max_processes=1) as pool, pool.checkout(script_name="script.py", limits=limits) as session:
            _restore(session, agent.sandbox)
            error = _feed(session, code, sdk, output)
            state: str | None = save_page(base64.b64encode(zlib.compress(session.dump(), 1)).decode())
    except MontyError as failure:
        error, state = f"{failure}. {RESET}", agent.sandbox
    if sdk.fatal:
        raise sdk.fatal
    return ScriptResult(_valid(output.text), error and _valid(error), state, sdk.recorded)


def _restore(session: MontySession, state: str | None) -> None:
    if state:
        session.load_session(zlib.decompress(base64.b64decode(saved_page(state))))
    else:
        session.feed_run(PRELUDE.read_text("utf-8"))


def _feed(session: MontySession, code: str, sdk: Sdk, output: "_Output") -> str | None:
    """An ordinary exception keeps the variables. A broken limit leaves the heap in doubt, so it is raised."""
    try:
        value: Any = session.feed_run(code, external_lookup={"_host": sdk.call}, print_callback=output.write)
    except (MontyRuntimeError, MontySyntaxError) as error:
        if isinstance(error.exception(), TimeoutError | MemoryError):
            raise
        return error.display() + (NO_MODULE if isinstance(error.exception(), ImportError) else "")
    try:
        output.write("stdout", "" if value is None else repr(value))
    except (ValueError, RecursionError) as error:
        return f"The script's last value cannot be shown: {error}"
    return None


class _Output:
    def __init__(self) -> None:
        self.text = ""

    def write(self, stream: str, text: str) -> None:
        """Past the limit, the middle goes: the last lines are usually the summary."""
        self.text += text
        if len(self.text) > OUTPUT_CHARS:
            self.text = self.text[: OUTPUT_CHARS // 2] + self.text[-OUTPUT_CHARS // 2 :]


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
