"""One guarded attempt to fetch a page."""

import asyncio
import atexit
import socket
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, partial

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from spadework import ioloop, limits
from spadework.documents import Document
from spadework.errors import CallError, Throttled, TransientError
from spadework.http import retry_after_s
from spadework.pages import guard
from spadework.pages.hosts import host_of
from spadework.pages.identity import user_agent
from spadework.pages.parse import parse

_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_ROBOTS_BYTES = 512_000  # RFC 9309 lets a crawler ignore the rest.
_RAW_CHECK_S = 0.25
_ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain,application/json,*/*;q=0.5"


async def download(url: str, *, trusted: bool = False) -> Document:
    """`trusted` says that the user typed this URL, so its own origin may be private.

    The document has the URL at which the redirects ended.
    """
    start = guard.web_url(url)
    final, content, content_type = await _Download(start if trusted else None).page(start)
    read = partial(parse, content, str(final.with_user(None)), content_type)
    return await asyncio.get_running_loop().run_in_executor(_parsers(), read)


class _Download:
    """The requests for one page, which share one allowance of time."""

    def __init__(self, trusted: URL | None) -> None:
        self._trusted = trusted
        self._seconds_left: float = limits.PAGE_SECONDS

    async def page(self, url: URL) -> tuple[URL, bytes, str | None]:
        for _ in range(_MAX_REDIRECTS + 1):
            host = host_of(url)
            await host.require_permission(url, guard.is_open(url, self._trusted), partial(self._robots_file, url))
            await host.wait_turn()
            async with self._get(url) as response:
                if not (target := _redirect(url, response)):
                    _require_success(url, response)
                    return url, await _read_page(url, response), response.headers.get("content-type")
            url = target
        raise CallError(f"{url.host} redirected more than {_MAX_REDIRECTS} times")

    async def _robots_file(self, page: URL) -> str:
        """As RFC 9309 has it: a missing file allows everything, and a failing server nothing."""
        url = page.with_path("/robots.txt")
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._get(url) as response:
                if not (target := _redirect(url, response)):
                    _raise_if_transient(url, response)
                    content = await _read(response, _ROBOTS_BYTES) if response.status < 300 else b""
                    return content[:_ROBOTS_BYTES].decode("utf-8-sig", errors="replace")
            url = target
        return ""

    @asynccontextmanager
    async def _get(self, url: URL) -> AsyncIterator[aiohttp.ClientResponse]:
        public_only = not guard.is_open(url, self._trusted)
        host = url.raw_host or ""
        address = guard.literal_address(host)
        if public_only and (address or ":" in host):  # aiohttp does not show these to the resolver.
            guard.require_public(host, address)
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._seconds_left
        with _translated_errors(url):
            async with asyncio.timeout_at(deadline), _session(public_only).get(url, allow_redirects=False) as response:
                yield response
        self._seconds_left = deadline - clock()


@contextmanager
def _translated_errors(url: URL) -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientSSLError as error:
        raise CallError(f"{url.host} has no valid TLS certificate") from error
    except aiohttp.ClientConnectorDNSError as error:
        kind = TransientError if error.errno == socket.EAI_AGAIN else CallError
        raise kind(f"Cannot find the host {url.host}") from error
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise TransientError(f"Cannot connect to {url.origin()}") from error
    except TimeoutError as error:
        # Not transient: each retry of a page that drips bytes would cost the whole allowance again.
        raise CallError(f"{url.host} did not send the page within {limits.PAGE_SECONDS} s") from error
    except ValueError as error:
        raise CallError(f"{url.with_user(None)} is not a valid http or https URL") from error
    except (aiohttp.ClientError, HttpProcessingError) as error:
        raise TransientError(f"{url.host} dropped the connection or sent a broken reply") from error


def _redirect(url: URL, response: aiohttp.ClientResponse) -> URL | None:
    location = response.headers.get("location")
    return guard.web_url(location, base=url) if location and response.status in _REDIRECTS else None


def _raise_if_transient(url: URL, response: aiohttp.ClientResponse) -> None:
    if response.status in (408, 429) or response.status >= 500:
        kind = Throttled if response.status in (429, 503) else TransientError
        raise kind(f"{url.with_user(None)} gave HTTP {response.status}", retry_after_s=retry_after_s(response.headers))


def _require_success(url: URL, response: aiohttp.ClientResponse) -> None:
    _raise_if_transient(url, response)
    if response.status >= 300:
        raise CallError(f"{url.with_user(None)} gave HTTP {response.status}")


async def _read_page(url: URL, response: aiohttp.ClientResponse) -> bytes:
    if (response.content_length or 0) <= limits.PAGE_BYTES:
        content = await _read(response, limits.PAGE_BYTES)
        if max(len(content), response.content.total_raw_bytes) <= limits.PAGE_BYTES:
            return content
    raise CallError(f"{url.with_user(None)} is larger than {limits.PAGE_BYTES:,} bytes")


async def _read(response: aiohttp.ClientResponse, most: int) -> bytes:
    """Stops soon after `most` bytes, raw or decompressed. aiohttp inflates only as fast as it is read."""
    content = bytearray()
    while not response.content.at_eof() and max(len(content), response.content.total_raw_bytes) <= most:
        # Raw bytes that inflate to nothing would never wake a plain read.
        with suppress(TimeoutError):
            async with asyncio.timeout(_RAW_CHECK_S):
                content += await response.content.readany()
    return bytes(content)


@cache
def _parsers() -> ThreadPoolExecutor:
    """Not the loop's own threads, where name look-ups would queue behind long pages."""
    return ThreadPoolExecutor(4, thread_name_prefix="spadework-parse")


@cache
def _session(public_only: bool) -> aiohttp.ClientSession:
    """Two pools, so that a guarded request never reuses a connection or a DNS answer that was not checked."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, resolver=guard.Resolver(public_only=public_only), use_dns_cache=False),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": user_agent(), "Accept": _ACCEPT},
        timeout=aiohttp.ClientTimeout(sock_connect=15),
        max_field_size=65_536,  # Real content security policies outgrow the default.
    )
    atexit.register(lambda: ioloop.run(session.close()))
    return session
