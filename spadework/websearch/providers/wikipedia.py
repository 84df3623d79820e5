"""Wikipedia's own search, which needs no key."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from spadework.documents import Document, Query
from spadework.errors import CallError, Throttled, TransientError
from spadework.http import JsonReply, retry_after_s
from spadework.pages.identity import contact, user_agent
from spadework.websearch.filters import Domains, has_dates
from spadework.websearch.provider import Provider, document
from spadework.websearch.wording import shortened, unmarked

# Words that ask, and that the article with the answer need not hold.
_ASKING = re.compile(
    "what|which|who|whom|whose|when|where|why|how|many|much|is|are|was|were|do|does|did|has|have|had|can|could"
    "|a|an|the|of|in|on|at|to|for|by|and|or|that|tell|me|please"
)


class Wikipedia(Provider):
    name = "wikipedia"
    default_url = "https://en.wikipedia.org"
    usd_per_1000 = Decimal(0)
    requests_per_s = 200 / 60
    max_concurrency = 3
    preference = 100

    async def request(self, query: Query) -> Any:
        if query.recency or has_dates(query):
            raise self.cannot("filter by date; search without the filter")
        if not Domains.of(query).admit(f"{self.base_url}/wiki/"):
            raise self.cannot("search other sites; search without the domain filter")
        params = {
            "action": "query",
            "format": "json",
            "formatversion": "2",
            "generator": "search",
            "gsrsearch": _keywords(query.query),
            # By default every word must match. This lets one of four or five be missing, and half of more.
            "gsrqdprofile": "perfield_builder_relaxed",
            "gsrlimit": str(min(query.limit, 20)),  # One request gives 20 introductions at most.
            "gsrprop": "snippet",
            "prop": "extracts",
            "exintro": "1",
            "explaintext": "1",
            "exlimit": "max",
        }
        return await self.call("/w/api.php", headers={"User-Agent": user_agent()}, params=params)

    def documents(self, body: Any) -> Iterator[Document]:
        if "query" not in body and "batchcomplete" in body:
            return
        for page in sorted(body["query"].get("pages", []), key=lambda page: page["index"]):
            url = f"{self.base_url}/wiki/{quote(page['title'].replace(' ', '_'), safe=';@$!*(),/:')}"
            introduction, match = page.get("extract") or "", unmarked(page.get("snippet")).strip()
            yield document(url, page["title"], [*introduction.splitlines(), None if match in introduction else match])

    def failure(self, reply: JsonReply) -> CallError | None:
        error = reply.body.get("error") if isinstance(reply.body, dict) else None
        code = str(error.get("code")) if isinstance(error, dict) else ""
        if reply.status in (429, 503) or code in ("ratelimited", "maxlag"):
            advice = "" if contact() else "; it allows more once SPADEWORK_CONTACT holds your email address or URL"
            return Throttled(f"wikipedia is limiting requests{advice}", retry_after_s=retry_after_s(reply.headers))
        if error and reply.status < 300:
            is_passing = code.startswith("internal_api_error") or code.endswith(("too-busy-error", "backend-error"))
            return (TransientError if is_passing else CallError)(f"wikipedia failed: {self.detail(error)}")
        return super().failure(reply)


def _keywords(text: str) -> str:
    """Bare words: any search syntax, even a quote, would also switch the relaxed matching off."""
    import regex

    words = regex.findall(r"\w+(?:['’.,-]\w+)*(?:\+\+|#)?", text)
    # Past the first word a capital marks a name, as in "Doctor Who".
    kept = [word for index, word in enumerate(words) if not _ASKING.fullmatch(word if index else word.lower())]
    if not words:
        raise CallError("wikipedia cannot search for a query with no words")
    return shortened(" ".join(kept or words).lower(), 300)
