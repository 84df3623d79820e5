"""A fresh PostgreSQL database, on the server that `TEST_DATABASE_URL` names. `.ci/run` starts one."""

import os
from uuid import uuid4

import pytest


@pytest.fixture
def postgres(configure):
    if not (url := os.environ.get("TEST_DATABASE_URL")):
        pytest.skip("TEST_DATABASE_URL is not set")
    import psycopg

    name = f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    configure(SPADEWORK_DATABASE_URL=f"{url.rpartition('/')[0]}/{name}")


@pytest.fixture(params=["sqlite", "postgres"])
def either_journal(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")
