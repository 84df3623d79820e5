"""One spelling for each page."""

import re

from yarl import URL

_TRACKING = re.compile(
    r"(utm_\w+|[gd]clid|[gw]braid|gclsrc|gad_source|fbclid|msclkid|yclid|twclid|ttclid|igshid|srsltid|mc_[ce]id"
    r"|_ga|_gl|_hsenc|_hsmi|mkt_tok|ref_src)(=|$)",
    re.I,
)
_LINKEDIN = re.compile(r"([a-z]{2}\.|m\.)?linkedin\.com")
_LINKEDIN_PROFILE = re.compile(r"(/(?:in|company)/[^/]+)(/[a-z]{2})?", re.I)
_MOBILE_WIKIPEDIA = re.compile(r"\.m(?=\.wikipedia\.org$)")


def canonical_url(url: str) -> str:
    """A key for finding duplicates, not an address to fetch. Anything but a web URL comes back as it is."""
    url = url.strip()
    try:
        parsed = URL(url)
        if parsed.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", parsed.raw_host or ""):
            return url
        host = re.sub(r"^(www\.)+(?=.+\.)", "", (parsed.host_subcomponent or "").lower().rstrip("."))
        port = "" if parsed.is_default_port() else f":{parsed.port}"
    except (ValueError, IndexError):
        return url
    path = parsed.raw_path.rstrip("/")
    # The order of a repeated parameter's values can matter, so sort by name alone.
    pairs = [pair for pair in parsed.raw_query_string.split("&") if pair and not _TRACKING.match(pair)]
    query = "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0]))
    # In a single-page application, these fragments are the address.
    route = parsed.raw_fragment if re.match("!.|/.", parsed.raw_fragment) else ""
    if _LINKEDIN.fullmatch(host) and (profile := _LINKEDIN_PROFILE.fullmatch(path)):
        host, path, query = "linkedin.com", profile[1], ""
        if not path.startswith("/in/AC"):  # Names ignore case; member ids do not.
            path = re.sub("%..", lambda escape: escape[0].upper(), path.lower())
    host = _MOBILE_WIKIPEDIA.sub("", host)
    return f"https://{host}{port}{path}{'?' * bool(query)}{query}{'#' * bool(route)}{route}"


def with_scheme(typed: str) -> str:
    """Lists of companies hold `acme.com` and `www.acme.com/about`."""
    return f"https://{typed}" if re.fullmatch(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?]\S*)?", typed) else typed
