"""A query's filters, in the forms that providers take."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from yarl import URL

from spadework.documents import Query, Recency
from spadework.errors import CallError

SPANS: dict[Recency, timedelta] = {
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "month": timedelta(days=31),
    "year": timedelta(days=365),
}
_SITE = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*(/[\w%./~@-]*)?")


@dataclass(frozen=True)
class Domains:
    """Sites to keep and to drop. Each is a domain with its subdomains, and may have a path."""

    include: list[str]
    exclude: list[str]

    @classmethod
    def of(cls, query: Query) -> "Domains":
        entries = [entry.strip() for entry in query.domains]
        return cls(
            [_site(entry) for entry in entries if not entry.startswith("-")],
            [_site(entry[1:]) for entry in entries if entry.startswith("-")],
        )

    def admit(self, url: str) -> bool:
        try:
            parsed = URL(url)
        except ValueError:
            return False
        if parsed.scheme not in ("http", "https") or not parsed.raw_host:
            return False
        included = not self.include or any(_covers(site, parsed) for site in self.include)
        return included and not any(_covers(site, parsed) for site in self.exclude)

    def operators(self, negation: str) -> str:
        """For engines that take `site:` in the query."""
        wanted = " OR ".join(f"site:{site}" for site in self.include)
        return " ".join([wanted, *(f"{negation}site:{site}" for site in self.exclude)]).strip()


def patterns(sites: list[str], any_name: str) -> list[str]:
    """Providers take a bare ending such as `gov` only after their own sign for any name."""
    return [site if "." in site else any_name + site for site in sites]


def _site(entry: str) -> str:
    """People and models also write `https://www.example.org/`, `*.example.org` and `.gov`."""
    try:
        url = URL("//" + re.sub(r"^(site:)?(https?://)?(\*?\.|www\.(?=.+\.))?", "", entry.strip(), flags=re.I))
        site = (url.raw_host or "").rstrip(".") + url.raw_path.rstrip("/")
    except ValueError:
        site = ""
    if not _SITE.fullmatch(site):
        raise CallError(f"{entry!r} is not a domain such as example.org")
    return site


def _covers(site: str, url: URL) -> bool:
    domain, slash, path = site.partition("/")
    host = (url.raw_host or "").rstrip(".")
    return f".{host}".endswith(f".{domain}") and f"{url.raw_path}/".lower().startswith(f"{slash}{path}/".lower())


def earliest(query: Query) -> datetime | None:
    """The later of `after` and the start of `recency`."""
    starts = [datetime.now(UTC) - SPANS[query.recency]] if query.recency else []
    if query.after:
        starts.append(datetime.combine(query.after, datetime.min.time(), UTC))
    return max(starts, default=None)


def has_dates(query: Query) -> bool:
    return bool(query.after or query.before)


def date_range(query: Query) -> tuple[date | None, date | None]:
    """The first and last day wanted."""
    start = earliest(query)
    if start and query.before and start.date() > query.before:
        raise CallError(f"No date is both after {start.date()} and before {query.before}")
    return start.date() if start else None, query.before


def with_person_filters(query: Query) -> str:
    """People indexes have no fields for these. They read them from the query."""
    company = f" at {query.company}" if query.company else ""
    location = f" in {query.location}" if query.location else ""
    return query.query + company + location
