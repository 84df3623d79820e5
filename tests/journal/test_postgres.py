import os
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest
from yarl import URL

from spadework.journal.postgres import PostgresJournal

pytestmark = pytest.mark.usefixtures("postgres")


def database_url():
    return os.environ["SPADEWORK_DATABASE_URL"]


def administer(sql):
    with psycopg.connect(database_url(), autocommit=True) as connection:
        connection.execute(sql)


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
    administer(f"CREATE ROLE {role} LOGIN PASSWORD 'x'; CREATE SCHEMA spadework AUTHORIZATION {role}")
    try:
        opened = PostgresJournal(str(URL(database_url()).with_user(role).with_password("x")))
        assert opened.value("SELECT COUNT(*) FROM calls") == 0
    finally:
        administer(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")
