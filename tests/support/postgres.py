"""A fresh PostgreSQL database, on the server that `TEST_DATABASE_URL` names. `.ci/run` starts one."""

import os
from contextlib import contextmanager
from uuid import uuid4

import pytest


@contextmanager
def new_database(server_url):
    import psycopg

    name = f"spadework_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server_url.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres(configure):
    if not (url := os.environ.get("TEST_DATABASE_URL")):
        pytest.skip("TEST_DATABASE_URL is not set")
    with new_database(url) as own_url:
        configure(SPADEWORK_DATABASE_URL=own_url)
        yield


@pytest.fixture(params=["sqlite", "postgres"])
def either_journal(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")
