import asyncio
import random
import re
from datetime import timedelta
from decimal import Decimal

import pytest

import spadework
from spadework.ages import parse_age
from spadework.api.ledger import costs
from spadework.errors import InputError
from spadework.journal.events import EventType, record_event
from spadework.journal.runs import RunStatus
from spadework.ledger.reference import reference
from spadework.spending.budget import CallStatus, Usage
from tests.ledger.records import add_call, add_run, lines, printed
from tests.support.command import ROOT

USD = 10**9


def test_sql_gives_rows_arrow_and_json(capsys):
    add_call(add_run(), USD // 4)
    result = asyncio.run(spadework.sql_async("SELECT cost_usd, 1 AS a, 2 AS a FROM calls WHERE model = ?", ["local/m"]))
    assert result.rows == [{"cost_usd": Decimal("0.25"), "a": 1, "a_1": 2}]
    assert result.arrow.num_rows == len(result) == 1
    query = "SELECT sum(cost_usd) AS usd, [max(cost_usd)] AS list, 0 / 0 AS nan, DATE '2027-01-02' AS day FROM calls"
    assert lines(capsys, "sql", query) == [{"usd": 0.25, "list": [0.25], "nan": None, "day": "2027-01-02"}]
    assert "[2J[red]x" in (shown := printed(capsys, "sql", "SELECT chr(27) || '[2J[red]x'")) and "\x1b" not in shown
    assert len(printed(capsys, "sql", "FROM range(2000)").splitlines()) == 2001


def test_sql_refuses_changes_extensions_and_mistakes_in_one_line(capsys):
    add_call(add_run())
    refusals = {
        "DELETE FROM calls": "only reads",
        "SELECT 1; DROP TABLE runs": "only reads",
        "EXPLAIN ANALYZE UPDATE calls SET cost_usd = 0": "only reads",
        "LOAD fts": "no extensions",
        "ATTACH 'other.duckdb'": "attaches no",
        "SET autoinstall_known_extensions = true": "locked",
        "SELECT costs FROM calls": "costs",
        " ": "empty",
    }
    for query, cause in refusals.items():
        [line] = printed(capsys, "sql", query, status=2).splitlines()
        assert cause in line
    state = "SELECT sum(cost_usd) > 0 AS kept, current_setting('autoinstall_known_extensions') AS downloads FROM calls"
    assert spadework.sql(state).rows == [{"kept": True, "downloads": False}]


def test_every_breakdown_adds_up_to_the_total():
    rng, jobs = random.Random(2), [add_run(kind="bulk", job=True) for _ in range(2)]
    owners = [(job, job) for job in jobs] + [(add_run(job_id=job), job) for job in [*jobs, *jobs, None, None]]
    amounts = [rng.randrange(USD) for _ in range(60)]
    for nanos in amounts:
        run_id, job_id = rng.choice(owners)
        labels = {name: rng.choice(["a", "b", None]) for name in ("effort", "agent", "skill", "tool", "model")}
        add_call(run_id, nanos, job_id=job_id, days_ago=rng.randrange(5), **labels)
    spent, expected = costs(), Decimal(sum(amounts)) / USD
    assert spent.total.cost_usd == expected
    assert {name: sum(row.cost_usd for row in rows) for name, rows in spent.by.items()} == dict.fromkeys(
        spent.by, expected
    )
    sources = ["runs", "calls", *(f"cost_by_{name}" for name in spent.by)]
    sums = spadework.sql(" UNION ".join(f"SELECT sum(cost_usd) AS usd FROM {source}" for source in sources))
    assert sums.rows == [{"usd": expected}]


def test_tags_cover_a_jobs_rows_once_and_select_costs_and_runs(capsys):
    job = add_run("Founders", kind="bulk", job=True, tags=["sales", "it's"], status=RunStatus.INTERRUPTED)
    rows = [add_run(job_id=job, tags=["sales"]), add_run(job_id=job)]
    for row in rows:
        add_call(row, USD, job_id=job)
    add_call(lone := add_run(), 4 * USD, days_ago=10)
    add_call(lone, 8 * USD, status=CallStatus.UNCERTAIN)
    assert {line["tag"]: line["cost_usd"] for line in lines(capsys, "costs", "--by", "tag")} == {
        None: 4,
        "sales": 2,
        "it's": 2,
    }
    totals = [lines(capsys, "costs", *more)[0] for more in ([], ["--tag", "it's"], ["--since", "7d"])]
    assert [(line["cost_usd"], line["uncertain_usd"]) for line in totals] == [(6, 8), (2, 0), (2, 8)]
    assert "$6.00 (and up to $8.00 for calls with no reply seen) in 4 calls" in printed(capsys, "costs")
    assert printed(capsys, "costs", "--since", "2999-01-01") == "No calls match.\n"
    assert [(line["run_id"], line["cost_usd"]) for line in lines(capsys, "runs")] == [(lone, 4), (job, 2)]
    assert [line["run_id"] for line in lines(capsys, "runs", "--job", job[:10])] == rows[::-1]
    assert [line["run_id"] for line in lines(capsys, "runs", "--status", "interrupted", "--tag", "sales")] == [job]


def test_savings_are_net_and_counted_once():
    job = add_run(kind="bulk", job=True, saved_nanos=3 * USD, tags=["t"])
    row = add_run(job_id=job, saved_nanos=USD)
    add_run(saved_nanos=2 * USD)
    for position in range(2):
        record_event(row, "main", 1, EventType.EXTRACTION, position, page_tokens=5000, kept_tokens=300)
    add_call(row, job_id=job, purpose="extraction", usage=Usage(1000, 250, 0, 20))
    spent = costs(by=())
    assert (spent.extraction_saved_tokens, spent.resume_saved_usd) == (10_000 - 600 - 1020, 5)
    assert (costs(by=(), tags="t").resume_saved_usd, costs(by=(), tags="other").extraction_saved_tokens) == (3, 0)
    assert spadework.sql("SELECT hit_rate FROM cache_hit_rate").rows == [{"hit_rate": 0.25}]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("costs --by colour", "choose from day"),
        ("costs --since 1/2/2027", "2027-01-31"),
        ("costs --html no/such/folder.html", "Cannot write"),
        ("runs --limit 0", "limit"),
        ("runs --status done", "completed"),
        ("show abc", "No run"),
        ("prune --older-than 30", "such as 30d"),
        ("prune --older-than 3M", "minutes or months"),
    ],
)
def test_bad_options_get_one_line(capsys, command, cause):
    [line] = printed(capsys, *command.split(), status=2).splitlines()
    assert cause in line


def test_ages():
    assert [parse_age(age) for age in ("30d", " 1.5 Hours", "2w")] == [
        timedelta(30),
        timedelta(hours=1.5),
        timedelta(14),
    ]
    for bad in ("", "-1d", "d", timedelta(-1)):
        with pytest.raises(InputError):
            parse_age(bad)


def test_everything_has_a_comment_and_the_manual_is_current():
    described = (
        f"SELECT comment FROM duckdb_{kind}() WHERE database_name = 'ledger'" for kind in ("columns", "tables", "views")
    )
    comments = [row["comment"] for row in spadework.sql(" UNION ALL ".join(described))]
    assert len(comments) > 150 and all(comments)
    manual = (ROOT / "docs" / "sql.md").read_text()
    assert manual.endswith(f"{reference()}\n"), "Paste in the output of `python -m spadework.ledger.reference`"
    assert spadework.sql(";".join(re.findall(r"```sql\n(.*?)```", manual, re.DOTALL))).columns
