import asyncio
import gzip
import socket
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from yarl import URL

from spadework import ioloop, limits
from spadework.errors import CallError, Throttled, TransientError
from spadework.pages import guard, hosts
from spadework.pages.download import download
from tests.support.loopback import serving


@dataclass
class Site:
    routes: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)
    url: str = ""
    port: int = 0

    async def handle(self, request):
        self.seen.append(request)
        route = self.routes.get(request.path, {"text": "A page."} if request.path == "/" else {"status": 404})
        return await route(request) if callable(route) else web.Response(**route)


@pytest.fixture(autouse=True)
def new_site(monkeypatch, configure):
    """Every name resolves to loopback, and a socket can connect only to this test's servers, guard or no guard."""
    ports, connect = set(), socket.socket.connect

    def fenced(sock, address):
        assert address[0] == "127.0.0.1" and address[1] in ports, f"tried to connect to {address}"
        return connect(sock, address)

    async def resolve(host, port, family):
        if host == "missing.test":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    def start():
        site = Site()
        site.url = stack.enter_context(serving(site.handle))
        site.port = URL(site.url).port
        ports.add(site.port)
        return site

    monkeypatch.setattr(socket.socket, "connect", fenced)
    monkeypatch.setattr(guard, "resolve", resolve)
    hosts._host_named.cache_clear()
    configure(SPADEWORK_HOST_REQUESTS_PER_S=1000)
    with ExitStack() as stack:
        yield start


@pytest.fixture
def site(new_site):
    return new_site()


def fetch(url, trusted=True):
    return ioloop.run(download(url, trusted=trusted))


def fetch_many(url, count):
    futures = [ioloop.submit(download(url, trusted=True)) for _ in range(count)]
    return [future.result().text for future in futures]


def redirect(location):
    return {"status": 302, "headers": {"Location": location}}


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]", "１２７.0.0.1", "public.test"]
)
def test_a_private_address_is_never_reached(host, site):
    with pytest.raises(CallError, match="private address"):
        fetch(f"http://{host}:{site.port}/", trusted=False)
    assert not site.seen


@pytest.mark.parametrize("url", ["file:///notes.txt", "ftp://a.test/", "a.test", "http://", "http://[", "http://a:x/"])
def test_only_web_urls_are_fetched(url, site):
    site.routes["/go"] = redirect("file:///notes.txt")
    for start in (url, f"{site.url}/go"):
        with pytest.raises(CallError, match="http or https"):
            fetch(start)


def test_a_name_that_changes_its_address_is_caught(site, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(guard, "is_public", lambda address: next(verdicts))
    site.routes["/robots.txt"] = {"status": 404, "headers": {"Connection": "close"}}
    with pytest.raises(CallError, match="private address"):
        fetch(f"http://public.test:{site.port}/", trusted=False)
    assert [request.path for request in site.seen] == ["/robots.txt"]


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
@pytest.mark.parametrize("host", ["127.0.0.1", "other.test"])
def test_redirects_from_a_typed_url_are_guarded(path, host, site, new_site):
    other = new_site()
    site.routes[path] = redirect(f"http://{host}:{other.port}/")
    with pytest.raises(CallError, match="private address"):
        fetch(site.url)
    assert not other.seen


def test_a_typed_url_leaves_nothing_open(site):
    url = f"http://wiki.test:{site.port}/"
    assert fetch(url).text == "A page."
    with pytest.raises(CallError, match="private address"):
        fetch(url, trusted=False)


def test_the_allow_list_opens_one_host(site, configure):
    configure(SPADEWORK_ALLOW_HOSTS=f"wiki.test:{site.port}")
    assert fetch(f"http://wiki.test:{site.port}/", trusted=False).text == "A page."
    with pytest.raises(CallError, match="private address"):
        fetch(site.url, trusted=False)


def test_redirects_are_followed_without_cookies_or_a_proxy(site, new_site, configure):
    proxy, base = new_site(), f"http://wiki.test:{site.port}"
    configure(http_proxy=proxy.url, no_proxy="")
    site.routes["/old"] = {"status": 301, "headers": {"Location": "./", "Set-Cookie": "a=1"}}
    site.routes["/loop"] = redirect("/loop")
    assert fetch(f"{base}/old#part").url == f"{base}/"
    assert not proxy.seen and "Cookie" not in site.seen[-1].headers
    with pytest.raises(CallError, match="redirected more than"):
        fetch(f"{base}/loop")


def test_robots_txt_is_fetched_once_and_obeyed_after_redirects(site):
    site.routes["/robots.txt"] = {"text": "\ufeffUser-agent: *\nDisallow: /*.txt$\nDisallow: /closed"}
    site.routes["/go"] = redirect("/closed")
    assert fetch_many(site.url, 8) == ["A page."] * 8
    for path in ("/a/b.txt", "/go"):
        with pytest.raises(CallError, match=r"robots\.txt"):
            fetch(site.url + path)
    assert [request.path for request in site.seen] == ["/robots.txt", *["/"] * 8, "/go"]


def test_a_failing_robots_txt_is_asked_for_again(site):
    site.routes["/robots.txt"] = {"status": 503}
    with pytest.raises(Throttled):
        fetch(site.url)
    site.routes.clear()
    assert fetch(site.url).text == "A page."


@pytest.mark.parametrize(
    ("status", "kind"), [(429, Throttled), (503, Throttled), (500, TransientError), (404, CallError), (403, CallError)]
)
def test_statuses_are_classified(status, kind, site):
    site.routes["/"] = {"status": status, "text": "No.", "headers": {"Retry-After": "7"}}
    with pytest.raises(CallError, match=str(status)) as raised:
        fetch(site.url)
    assert type(raised.value) is kind
    assert kind is CallError or raised.value.retry_after_s == 7


def test_an_unknown_host_is_not_worth_a_retry():
    with pytest.raises(CallError, match="Cannot find") as raised:
        fetch("http://missing.test/")
    assert not isinstance(raised.value, TransientError)


def test_a_page_cut_short_is_not_read(site):
    async def cut(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"The start")
        request.transport.close()
        return response

    site.routes["/"] = cut
    with pytest.raises(TransientError):
        fetch(site.url)


def endless(chunk, headers=None, start=b""):
    async def stream(request):
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        await response.write(start)
        while True:
            await response.write(chunk)
            await asyncio.sleep(0.01)

    return stream


@pytest.mark.parametrize(
    "route",
    [
        {"body": b"a" * 200_000},
        {"body": gzip.compress(b"a" * 2_000_000), "headers": {"Content-Encoding": "gzip"}},
        endless(b"a" * 60_000),
        endless(b"\0\0\0\xff\xff" * 12_000, {"Content-Encoding": "gzip"}, start=gzip.compress(b"")[:10]),
    ],
    ids=["declared", "compressed", "endless", "empty blocks"],
)
def test_size_is_capped(route, site, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 100_000)
    monkeypatch.setattr(limits, "PAGE_SECONDS", 5)
    site.routes["/"] = route
    with pytest.raises(CallError, match="larger than"):
        fetch(site.url)


def test_a_dripping_page_is_given_up(site, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SECONDS", 0.2)
    site.routes["/"] = endless(b"a")
    with pytest.raises(CallError, match="did not send the page within"):
        fetch(site.url)


def test_waiting_for_the_rate_is_not_counted_against_the_page(site, monkeypatch, configure):
    monkeypatch.setattr(limits, "PAGE_SECONDS", 1)
    configure(SPADEWORK_HOST_REQUESTS_PER_S=0.9)
    assert fetch(site.url).text == "A page."
    second = ioloop.submit(download(site.url, trusted=True))
    with pytest.raises(TimeoutError):
        second.result(0.05)
    assert second.result().text == "A page."
