"""JSON requests to the providers that the operator configured. Pages go through `spadework.pages` and its guard."""

import atexit
import json
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import aiohttp
import orjson
from yarl import URL

from spadework import ioloop
from spadework.errors import CallError, TransientError


@dataclass(frozen=True, slots=True)
class JsonReply:
    status: int
    headers: Mapping[str, str]
    body: Any
    """The parsed body, or the start of its text when an error's body is not JSON."""


async def request_json(
    name: str,
    url: str,
    *,
    headers: Mapping[str, str],
    timeout_s: float | None,
    params: Mapping[str, str] | None = None,
    body: object = None,
) -> JsonReply:
    """One attempt: a POST when there is a body, else a GET. `name` is the provider as error messages call it."""
    try:
        async with _session().request(
            "GET" if body is None else "POST",
            url,
            params=params,
            data=None if body is None else orjson.dumps(body),
            headers=headers if body is None else {**headers, "Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(total=timeout_s, sock_connect=15),
            proxy=_proxy_for(url),
            allow_redirects=False,  # A redirect would carry the key to another host.
        ) as response:
            content = await response.read()
    except aiohttp.InvalidURL as error:
        raise CallError(f"The URL set for {name} is not a valid http or https URL") from error
    except aiohttp.ClientConnectorCertificateError as error:
        raise CallError(f"The certificate of {name} is not trusted; SSL_CERT_FILE can name its authority") from error
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise TransientError(f"Cannot connect to {name} at {URL(url).origin()}") from error
    except TimeoutError as error:
        raise TransientError(f"{name} did not answer within {timeout_s:.0f} s", maybe_billed=True) from error
    except aiohttp.ClientError as error:
        raise TransientError(f"{name} dropped the connection", maybe_billed=True) from error
    if 300 <= response.status < 400:
        raise CallError(f"{name} redirects to another address, which is not followed: correct its URL")
    try:
        return JsonReply(response.status, response.headers, _parsed(content))
    except (ValueError, RecursionError) as error:
        if response.status < 300:
            raise TransientError(f"{name} sent {response.content_type}, not JSON", maybe_billed=True) from error
        return JsonReply(response.status, response.headers, content[:200].decode(errors="replace"))


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """`Retry-After`, which is either seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
    return max(seconds, 0)


def _parsed(content: bytes) -> Any:
    """A model can stop halfway through an emoji. JSON can spell that half and no store can, so it becomes `?`."""
    return json.loads(json.dumps(json.loads(content), ensure_ascii=False).encode(errors="replace"))


@cache
def _session() -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())
    atexit.register(lambda: ioloop.run(session.close()))
    return session


@cache
def _proxy_for(url: str) -> str | None:
    """Looked up once per URL: aiohttp's own `trust_env` costs a thread hop on every request."""
    parsed = URL(url)
    is_local = parsed.host in (None, "localhost", "127.0.0.1", "::1")
    if is_local or urllib.request.proxy_bypass(f"{parsed.host}:{parsed.port}"):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parsed.scheme) or proxies.get("all")
    if proxy and proxy.lower().startswith("socks"):
        raise CallError(f"A SOCKS proxy cannot be used: set HTTPS_PROXY to an HTTP one, or NO_PROXY to {parsed.host}")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
