"""Rendering a template from `templates/` and writing it to a file."""

import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import jinja2

from spadework.errors import InputError
from spadework.reports import charts
from spadework.reports.formats import compact, duration, moment, percent
from spadework.settings import user_path
from spadework.spending.money import format_usd

TEMPLATES = Path(__file__).with_name("templates")
WEB_URL = re.compile(r"https?://[^\s\x00-\x1f]+\Z", re.IGNORECASE)
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(template: str, /, **values: object) -> str:
    return UNPRINTABLE.sub("", _environment().get_template(template).render(now=datetime.now(UTC), **values))


def write_page(path: str | Path, html: str) -> None:
    try:
        user_path(path).write_text(html, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from error


def is_web_url(url: object) -> bool:
    return bool(WEB_URL.match(str(url)))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"usd": format_usd, "number": "{:,}".format}
    environment.filters |= {each.__name__: each for each in (compact, duration, moment, percent)}
    environment.tests["web_url"] = is_web_url
    environment.globals["column_chart"] = charts.column_chart
    return environment
