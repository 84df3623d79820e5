"""What search and fetch deal in."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Recency = Literal["hour", "day", "week", "month", "year"]
Several = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]
"""People write one name where a list is due."""


class Document(BaseModel):
    """A page, a corpus entry, or the part of a page that a search provider returned."""

    model_config = ConfigDict(frozen=True)

    url: str
    title: str
    text: str
    date: str | None = None


class Filters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    domains: Several = Field((), max_length=20, description="Only these domains; a leading - excludes one")
    recency: Recency | None = None
    after: date | None = None
    before: date | None = None


class Query(Filters):
    query: str = Field(min_length=1)
    limit: int = Field(10, ge=1, le=50)
    people: bool = False
    company: str | None = None
    location: str | None = None
