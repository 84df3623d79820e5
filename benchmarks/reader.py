"""`builtin/reader` on question sets, through `spadework eval`. Correct: a gold answer is in its 600 characters."""

import spadework
from benchmarks.harness import scratch_home
from benchmarks.shared import DATA, report

SAMPLE = 500


def main() -> None:
    with scratch_home():
        for name, target in (("squad", "80%"), ("hotpotqa", "")):
            folder = DATA / name
            scored = spadework.evaluate(
                folder / "questions.jsonl", model="builtin/reader", corpus=folder / "corpus.jsonl", sample=SAMPLE
            )
            interval = f"{scored.accuracy_low:.1%} to {scored.accuracy_high:.1%}"
            report(
                f"`builtin/reader` on `{name}`",
                f"{scored.correct} of {scored.total}, {scored.accuracy:.1%} ({interval})",
                target=target,
            )


if __name__ == "__main__":
    main()
