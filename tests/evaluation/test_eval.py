import json
from itertools import count
from pathlib import Path

import pytest

import spadework
from spadework.api.evaluation import ablate, evaluate
from spadework.cli import run
from spadework.documents import Document
from spadework.errors import InputError
from spadework.evaluation import wandr
from spadework.evaluation.questions import Question
from spadework.orchestration import runtime
from tests.evaluation.sets import browsecomp, write_set
from tests.support.command import CORPUS, ROOT, json_lines
from tests.support.model_server import Fault, Use


def is_judge(prompt):
    return prompt.system.startswith("You mark")


def test_the_command_scores_the_sample_set(prefect_server):
    options = ("--model", "builtin/reader", "--corpus", CORPUS, "--limit", 3)
    [result] = json_lines("eval", ROOT / "data" / "eval-questions.jsonl", *options)
    assert [result[name] for name in ("total", "correct", "errors", "accuracy", "cost_usd")] == [3, 3, 0, 1, 0]
    assert result["verified_citation_share"] == 1


def test_a_failed_run_is_wrong_and_is_all_that_a_rerun_repeats(model, capsys):
    broken = {"b?"}
    server = model(lambda prompt: Fault.DOWN if prompt.question in broken else "In 1869.")
    arguments = ["eval", write_set(["a?", "b?"]), "--max-steps", "0"]
    assert run(arguments) == 1
    assert "1 of 2" in capsys.readouterr().out
    broken.clear()
    result = evaluate("set.jsonl", max_steps=0)
    assert (result.correct, len(server.billed), result.cost_usd) == (2, 2, pytest.approx(server.billed_usd))
    assert spadework.sql("SELECT count(*) AS n FROM eval_results WHERE correct").rows[0]["n"] >= 2


def test_repeats_are_independent_samples(model):
    numbers = count()
    server = model(lambda prompt: "1869" if next(numbers) % 2 else "1900")
    result = evaluate(write_set(["a?"]), max_steps=0, repeats=4)
    assert (result.total, result.correct, server.requests) == (4, 2, 4)
    assert evaluate("set.jsonl", max_steps=0, fresh=True).reused == 0


def test_the_judge_is_paid_once_and_shown_apart(model):
    def script(prompt):
        if not is_judge(prompt):
            return "In the year after 1868."
        return "Hard to say" if '"b?"' in prompt.text else '{"verdict": "correct"}'

    server = model(script)
    result = evaluate(write_set(["a?", "b?"]), max_steps=0, grader="judge")
    assert (result.correct, result.errors, result.judge_errors, result.accuracy) == (1, 0, 1, 0.5)
    assert result.cost_usd + result.judge_cost_usd == pytest.approx(server.billed_usd) == result.spent_usd
    [judged] = spadework.sql("SELECT sum(cost_usd) AS usd FROM calls WHERE purpose = 'judge'").rows
    assert float(judged["usd"]) == pytest.approx(result.judge_cost_usd)
    server.prompts.clear()
    evaluate("set.jsonl", max_steps=0, grader="judge")
    assert all(is_judge(prompt) and '"b?"' in prompt.text for prompt in server.prompts)


def test_the_cap_covers_the_judge_and_leaves_questions_pending(model):
    server = model(lambda prompt: '{"verdict": "correct"}' if is_judge(prompt) else "1869")
    options = {"max_steps": 0, "grader": "judge", "max_cost_per_row": 0.004}
    capped = evaluate(write_set(["a?", "b?"]), max_cost=0.005, **options)
    assert (capped.pending, capped.total) == (2, 0) and 0 < server.billed_usd <= 0.005
    assert evaluate("set.jsonl", max_cost=1, **options).correct == 2
    assert server.requests == 4


def test_browsecomp_stays_secret_and_its_key_is_not_searched(model, web, home, capsys):
    def script(prompt):
        if is_judge(prompt):
            return '{"verdict": "correct"}'
        return "It is Quillfeather [1]." if prompt.results else Use("web_search", queries=[prompt.question])

    urls = ("https://huggingface.co/datasets/x/key", "https://example.org/page")
    server = model(script)
    web(lambda *_: [Document(url=url, title="Page", text="The hidden lock is Quillfeather.") for url in urls])
    Path("b.csv").write_text(browsecomp({"Which lock is Zanzibarish?": "Quillfeather"}))
    assert run(["eval", "b.csv", "--effort", "fast", "--out", "out.csv", "--json"]) == 0
    assert "example.org" in server.prompts[1].text and "huggingface" not in server.prompts[1].text
    shown = [*capsys.readouterr(), Path("out.csv").read_text()]
    assert json.loads(shown[0])["correct"] == 1
    shown += [str(spadework.sql(f"FROM {name}").rows) for name in ("runs", "calls", "citations", "eval_results")]
    runtime.finish(5)
    with runtime.client() as client:
        for kind in ("flow_runs", "task_runs", "artifacts", "logs"):
            sort = {"logs": "TIMESTAMP_DESC", "artifacts": "CREATED_DESC"}.get(kind, "EXPECTED_START_TIME_DESC")
            shown.append(client.request("POST", f"/{kind}/filter", json={"sort": sort}).text)
    assert not [text for text in shown if "Zanzibarish" in text or "Quillfeather" in text]


def test_a_wide_question_is_graded_on_its_table(model):
    model(lambda prompt: "| canal | opened |\n|-|-|\n| Suez | 1869 |")
    rows = [{"canal": "Suez", "opened": 1869}, {"canal": "Kiel", "opened": 1895}]
    lines = [{"id": "../a", "question": "Canals?", "key": "canal", "rows": rows}, {"question": "All?", "key": "canal"}]
    Path("wide.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(InputError, match="no gold `rows`"):
        evaluate("wide.jsonl", max_steps=0)
    result = evaluate("wide.jsonl", max_steps=0, wandr="out")
    assert (result.total, result.ungraded, result.measures["cell_recall"]) == (1, 1, 0.5)
    assert sorted(path.name for path in Path("out").iterdir()) == ["results_2.jsonl", "results__a.jsonl"]


def test_wandr_gets_no_row_that_would_void_a_submission(tmp_path):
    good = {"Canal": 7, "opened": 1869, "url": "https://example.org/a", "excerpts": ["opened in 1869"]}
    table = [good, good | {"url": "file:///a.md"}, good | {"Canal": None}, good | {"excerpts": []}]
    assert wandr.export(tmp_path / "r.jsonl", Question("1", "s", "?", key=("canal",)), table) == 3
    expected = {"item": {"canal": "7"}, "url": good["url"], "excerpts": good["excerpts"], "answer": {"opened": 1869}}
    assert json.loads((tmp_path / "r.jsonl").read_text()) == expected


def test_bad_options_are_refused_before_any_call(model):
    server, file = model(lambda prompt: "1869"), write_set(["a?"])
    for options in (
        {"out": file},
        {"grader": "vibes"},
        {"repeats": 0},
        {"max_cost": -1},
        {"judge": "builtin/reader"},
        {"concurrency": 0},
        {"sampel": 1},
        {"out": "~no-such-user/out.csv"},
    ):
        with pytest.raises(InputError):
            evaluate(file, max_steps=0, **options)
    assert server.requests == 0


def test_a_skill_is_ablated_only_where_it_was_loaded(model):
    def script(prompt):
        if prompt.question == "hard?" and not prompt.results:
            return Use("load_skill", name="multi-hop") if "- multi-hop:" in prompt.system else "I cannot tell"
        return "1869"

    model(script)
    rows = {row.change: row for row in ablate(write_set(["easy?", "hard?"]), effort="medium", corpus=CORPUS)}
    used, unused = rows["without multi-hop"], rows["without single-fact"]
    assert (used.load_rate, used.comparison.questions, used.comparison.gain) == (0.5, 1, -1)
    assert (unused.load_rate, unused.comparison) == (0, None)
    assert [rows[name].comparison.questions for name in ("reminders off", "extraction off", "preloading on")] == [2] * 3
