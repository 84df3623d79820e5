"""Searching a provider's index of people."""

from spadework.documents import Query
from spadework.retrieval.library import Library
from spadework.tools.base import ToolJob
from spadework.tools.web_search import Queries, SearchTool


class PeopleQueries(Queries):
    company: str | None = None
    location: str | None = None


class PeopleSearch(SearchTool[PeopleQueries]):
    """Search professional profiles by name, role or skill, optionally at one company or location."""

    name = "people_search"
    arguments = PeopleQueries

    def works_with(self, library: Library) -> bool:
        return bool(library.provider and library.provider.supports_people)

    def query(self, job: ToolJob[PeopleQueries]) -> Query:
        limit, given = job.agent.run.plan.level.search_results, job.arguments
        return Query(query=job.item, limit=limit, people=True, company=given.company, location=given.location)
