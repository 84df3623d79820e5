import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from yarl import URL

import spadework
from spadework.cli import run
from spadework.errors import InputError, StorageError
from spadework.journal import journal
from spadework.journal.owners import dead_owners, this_process
from spadework.journal.postgres import PostgresJournal
from spadework.spending.budget import Account, CallStatus, reserve, set_cap, settle, spent_nanos
from tests.jobs.firms import column, firms, read_firm, screen
from tests.support.command import CORPUS, wait_for
from tests.support.model_server import search_then_quote

pytestmark = pytest.mark.usefixtures("postgres")
QUESTIONS = [{"question": f"When did the {name} Canal open?"} for name in ("Suez", "Panama", "Kiel", "Erie")]


def database_url():
    return os.environ["SPADEWORK_DATABASE_URL"]


def administer(sql, url=None):
    with psycopg.connect(url or database_url(), autocommit=True) as connection:
        connection.execute(sql)


def set_reachable(reachable):
    name, server = URL(database_url()).name, os.environ["TEST_DATABASE_URL"]
    administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {reachable}", server)
    if not reachable:
        administer(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'", server)


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
def test_first_runs_at_once_share_one_journal(isolation):
    administer(f"ALTER DATABASE {URL(database_url()).name} SET default_transaction_isolation = '{isolation}'")
    for _ in range(3):
        with ThreadPoolExecutor(6) as pool:
            journals = list(pool.map(PostgresJournal, [database_url()] * 6))
        assert len({opened.identity for opened in journals}) == 1
        administer("DROP SCHEMA spadework CASCADE")


def test_a_role_needs_only_a_schema_of_its_own():
    role = f"spadework_{uuid4().hex}"
    url = str(URL(database_url()).with_user(role).with_password("x"))
    administer(f"CREATE ROLE {role} LOGIN PASSWORD 'x'; CREATE SCHEMA spadework")
    try:
        with pytest.raises(InputError, match="no rights on the schema"):
            PostgresJournal(url)
        administer(f"ALTER SCHEMA spadework OWNER TO {role}")
        assert PostgresJournal(url).value("SELECT COUNT(*) FROM calls") == 0
    finally:
        administer(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+psycopg://me:open#sesame@127.0.0.1:{port}/db",
        "postgresql://me:open sesame@127.0.0.1:{port}/db",
        "postgresql://127.0.0.1:{port}/db?user=me&password=open%sesame",
        "postgresql://me:open@sesame@127.0.0.1:{port}/db",
        "postgresql://me:sesame/open@127.0.0.1:{port}/db",
        "postgresql://me:1/sesame@127.0.0.1:{port}/db",
    ],
)
def test_a_malformed_url_is_named_and_its_password_is_not(configure, capsys, url):
    configure(SPADEWORK_DATABASE_URL=url.format(port=URL(database_url()).port))
    assert run(["runs"]) == 2
    said = capsys.readouterr().err
    assert "must look like postgresql://" in said and "sesame" not in said


@pytest.mark.parametrize("kind", ["screen", "bulk", "ask"])
def test_a_process_that_outlives_an_outage_frees_its_work_and_finishes_it(model, kind):
    script, at, work = {
        "screen": (read_firm, 50, lambda: column(screen(firms(range(300))), "status")),
        "bulk": (search_then_quote, 3, lambda: column(spadework.bulk(QUESTIONS, corpus=CORPUS), "status")),
        "ask": (search_then_quote, 2, lambda: [spadework.ask(QUESTIONS[0]["question"], corpus=CORPUS).status]),
    }[kind]
    prompts = []

    def fail_midway(prompt):
        prompts.append(prompt)
        if len(prompts) == at:
            set_reachable(False)
        return script(prompt)

    server = model(fail_midway)
    with pytest.raises(StorageError):
        work()
    set_reachable(True)
    held = " UNION ALL ".join(f"SELECT owner FROM {table}" for table in ("claims", "holds", "reservations", "runs"))
    wait_for(lambda: not journal().value(f"SELECT COUNT(owner) FROM ({held}) held"), timeout_s=30)
    assert set(work()) <= {"ok", "completed"}
    assert journal().value("SELECT COUNT(*) FROM calls WHERE kind = 'model'") >= server.requests


def test_a_call_settled_twice_is_billed_once():
    set_cap("run", 100)
    reservation = reserve(Account("run", ("run",)), "model", "test", 10, 10)
    for _ in range(2):
        settle(reservation, CallStatus.OK, cost_nanos=7)
    assert journal().value("SELECT SUM(cost_nanos) FROM calls") == spent_nanos("run") == 7


def test_a_cloned_machine_is_judged_by_its_heartbeat():
    own_host = journal().value("SELECT host FROM owners WHERE owner = ?", [this_process()])
    host = own_host.replace(Path("/proc/sys/kernel/random/boot_id").read_text().strip(), "another boot")
    for clone, seen_at in {"live": time.time(), "silent": time.time() - 100}.items():
        journal().execute("INSERT INTO owners VALUES (?, ?, 4000000, 0, ?)", [clone, host, seen_at])
    assert dead_owners() == ["silent"]


def test_prune_does_not_wait_for_a_backup(capsys):
    journal().execute("SET lock_timeout = '5s'")
    with psycopg.connect(database_url()) as backup:
        backup.execute("LOCK TABLE spadework.pages IN ACCESS SHARE MODE")
        assert run(["prune"]) == 0, capsys.readouterr().err
