import pytest

from spadework import ioloop
from spadework.documents import Query
from spadework.websearch import provider_named
from tests.support.search_server import search_server


@pytest.fixture
def server():
    with search_server() as server:
        yield server


@pytest.fixture
def search(server, configure):
    def run(name, text="tides", **filters):
        configure(**server.variables(name))
        return ioloop.run(provider_named(name).search(Query(query=text, **filters)))

    return run
