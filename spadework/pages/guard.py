"""Which addresses a page request may reach."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver
from yarl import URL

from spadework.errors import CallError
from spadework.settings import settings

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Listed here because `is_global` differs between Python releases, or calls them global.
_SPECIAL = tuple(
    ip_network(network)
    for network in (
        "192.0.0.0/24",  # Protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "168.63.129.16/32",  # Azure's host agent
        "2001::/23",  # Protocol assignments, with Teredo
        "2002::/16",  # 6to4
        "3fff::/20",  # Documentation
    )
)


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells out, also in the octal, hexadecimal and short forms that C libraries take."""
    try:
        return ip_address(host if ":" in host else socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None


def web_url(text: str, base: URL | None = None) -> URL:
    """An http or https URL, without its fragment."""
    try:
        url = base.join(URL(text.strip())) if base else URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_fragment(None)
    except (ValueError, IndexError):
        pass
    raise CallError(f"{text[:200]!r} is not a valid http or https URL")


def is_allowed(url: URL, entries: Iterable[str]) -> bool:
    """Whether an allow-list of `host` and `host:port` entries names this URL."""
    host = (url.raw_host or "").rstrip(".")
    for entry in entries:
        try:
            bracketed = f"[{entry}]" if ":" in entry and literal_address(entry) else entry
            named = URL(entry if "//" in entry else f"//{bracketed}")
        except ValueError:
            continue
        if (named.raw_host or "").rstrip(".") == host and named.explicit_port in (None, url.port):
            return True
    return False


def is_open(url: URL, trusted: URL | None) -> bool:
    """Whether this URL may be on a private address. A typed URL opens its origin, and that origin's move to https."""
    same_host = trusted is not None and url.raw_host == trusted.raw_host
    if trusted and same_host and (url.port == trusted.port or (trusted.port, url.port) == (80, 443)):
        return True
    return is_allowed(url, settings().allow_hosts)


def require_public(host: str, address: IPv4Address | IPv6Address | None) -> None:
    if address is None or not is_public(address):
        raise CallError(f"{host} is a private address; to fetch from it, add it to SPADEWORK_ALLOW_HOSTS")


async def resolve(host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
    return await ThreadedResolver().resolve(host, port, family)


class Resolver(AbstractResolver):
    """aiohttp connects to exactly these answers, so a name cannot change its address between the check and the use."""

    def __init__(self, *, public_only: bool) -> None:
        self._public_only = public_only

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await resolve(host, port, family)
        if self._public_only:
            for answer in answers:
                require_public(host, literal_address(answer["host"]))
        return answers

    async def close(self) -> None:
        pass
