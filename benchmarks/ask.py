"""What Spadework adds to a request: the whole command, against an instant model, with the server warm."""

import sys

from benchmarks.harness import configure, median_seconds, scratch_home
from benchmarks.shared import DATA, report
from tests.support.command import COMMAND
from tests.support.model_server import Use, model_server, search_then_quote

QUESTION = "When did the 1973 oil crisis begin?"
TOPICS = ["embargo", "Warsaw", "Tesla", "oxygen", "Rhine", "chloroplast", "Apollo", "Genghis", "Huguenot", "steam"]
MORE_STEPS = 20


def keeps_searching(prompt):
    if prompt.turn and prompt.may_use_tools:
        return Use("web_search", queries=[f"{TOPICS[prompt.turn % len(TOPICS)]} history {prompt.turn}"])
    return search_then_quote(prompt)


def main() -> None:
    ask = [str(COMMAND), "ask", QUESTION, "--corpus", str(DATA / "squad" / "corpus.jsonl"), "--effort", "fast"]
    longer = ["--max-steps", str(MORE_STEPS + 1), "--max-tool-calls", "99", "--max-cost", "5"]
    with scratch_home(), model_server(keeps_searching, keep_prompts=False) as server:
        configure(server.variables("openai") | {"SPADEWORK_LOCAL_URL": f"{server.url}/v1"})
        took = median_seconds(
            {
                "imports": [sys.executable, "-c", "import prefect, pydantic_ai.models.openai"],
                "openai": ask,
                "longer": [*ask, *longer],
                "local": [*ask, "--model", "local/instant"],
                "reader": [*ask, "--model", "builtin/reader"],
                "help": [str(COMMAND), "--help"],
            }
        )
    figure = f"{took['openai']:.2f} s, {took['openai'] / took['imports']:.2f} times"
    report("Fast `ask`, OpenAI format", figure, baseline=f"imports {took['imports']:.2f} s", target="1.3 times")
    report("Fast `ask`, local model / reader", f"{took['local']:.2f} s / {took['reader']:.2f} s")
    report("Each further step", f"{(took['longer'] - took['openai']) / MORE_STEPS * 1000:.0f} ms", target="50 ms")
    report("`--help`", f"{took['help']:.2f} s", target="0.3 s")


if __name__ == "__main__":
    main()
