import subprocess
import sys
from decimal import Decimal

import pytest

from spadework.documents import Query
from spadework.errors import InputError
from spadework.websearch import configured_provider, provider_named, provider_names, providers, registry


def test_the_key_that_is_set_chooses_the_provider(configure):
    assert configured_provider() is None
    configure(SPADEWORK_SEARXNG_URL="http://searxng.invalid")
    assert configured_provider() == "searxng"
    configure(EXA_API_KEY="key")
    assert configured_provider() == "exa"


@pytest.mark.parametrize(
    ("name", "advice"), [("bing", "choose from perplexity"), ("brave", "BRAVE_API_KEY"), ("searxng", "SEARXNG_URL")]
)
def test_a_provider_that_cannot_be_used_says_what_to_set(name, advice):
    with pytest.raises(InputError, match=advice):
        provider_named(name)


def test_prices_need_no_key_and_can_be_overridden(configure):
    def price(name, **fields):
        return provider_named(name, need_key=False).price_usd(Query(query="tides", **fields))

    assert (price("perplexity"), price("perplexity", people=True)) == (Decimal("0.001"), Decimal("0.005"))
    assert (price("exa", limit=25), price("wikipedia")) == (Decimal("0.022"), 0)
    configure(SPADEWORK_SEARCH_PRICES='{"brave": 3}')
    assert price("brave") == Decimal("0.003")


def test_a_new_file_is_a_new_provider(tmp_path, monkeypatch, request):
    source = "from spadework.websearch.providers.exa import Exa\nclass Added(Exa):\n    name = 'added'\n"
    (tmp_path / "added.py").write_text(source)
    monkeypatch.setattr(providers, "__path__", [*providers.__path__, str(tmp_path)])
    registry._providers.cache_clear()
    request.addfinalizer(registry._providers.cache_clear)
    assert "added" in provider_names()


def test_importing_loads_no_parser():
    code = "import sys, spadework.pages.download, spadework.websearch as w; w.provider_names(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"trafilatura", "pypdfium2", "lxml"} & set(loaded)
