"""Ages as people type them: `30d`, `12 hours`, `1.5w`."""

import re
from datetime import timedelta

from spadework.errors import InputError

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), timedelta(seconds=1)),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day", "days"), timedelta(days=1)),
    **dict.fromkeys(("w", "week", "weeks"), timedelta(weeks=1)),
    **dict.fromkeys(("mo", "month", "months"), timedelta(days=30)),
    **dict.fromkeys(("y", "year", "years"), timedelta(days=365)),
}
AGE = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([A-Za-z]+)\s*")
OLDEST_S = 1000 * UNITS["y"].total_seconds()


def parse_age(age: str | timedelta) -> timedelta:
    if isinstance(age, timedelta):
        if age < timedelta(0):
            raise InputError(f"An age cannot be negative: {age}")
        return age
    match = AGE.fullmatch(str(age))
    if not match or match[2].lower() not in UNITS:
        raise InputError(f"An age is a number and a unit (s, m, h, d, w, mo or y), such as 30d, not {age!r}")
    if match[2] == "M":
        raise InputError(f"{age!r} could be minutes or months; write {match[1]}min or {match[1]}mo")
    return timedelta(seconds=min(float(match[1]) * UNITS[match[2].lower()].total_seconds(), OLDEST_S))
