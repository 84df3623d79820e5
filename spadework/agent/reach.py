"""Which URLs a model may ask for, before the guard looks at their addresses."""

import re

from spadework.agent.run import Run
from spadework.documents import Query
from spadework.errors import CallError
from spadework.settings import settings
from spadework.websearch.filters import Domains

SOURCE_NUMBER = re.compile(r"\[?(\d{1,6})\]?")
URL_CHARS = 8000


def reachable_url(run: Run, wanted: str) -> str:
    """A URL can carry text out, so a run over a corpus alone fetches only what the user named."""
    from spadework.pages.guard import is_allowed, web_url

    if len(wanted) > URL_CHARS:
        raise CallError(f"The URL is longer than {URL_CHARS:,} characters")
    if (number := SOURCE_NUMBER.fullmatch(wanted)) and int(number[1]) in run.sources:
        return run.sources.url_of(int(number[1]))
    excluded = Domains([], Domains.of(Query(query="any", domains=run.plan.filters.domains)).exclude)
    if excluded.exclude and wanted.lower().startswith("http") and not excluded.admit(wanted):
        raise CallError("The user has excluded that site")
    corpus = run.library.corpus
    if corpus is None or run.library.provider or corpus.get(wanted):
        return wanted
    if wanted.startswith(("http://", "https://")) and (
        wanted in run.question or is_allowed(web_url(wanted), settings().allow_hosts)
    ):
        return wanted
    raise CallError("This run reads only the user's documents. Use a URL from a search result")
