"""Times as people and agents type them."""

import re

from notestore.errors import InvalidRequest
from notestore.times import format_time, parse_time, system_clock

TIME_HELP = "such as 2h or 3d (ago), 2026-09-09 or 2026-09-09T14:02+02:00"
DEADLINE_HELP = "such as 12h or 30d (from now), 2030-01-31 or 2030-01-31T18:00+02:00"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhdw]) ?")
_SPAN = re.compile(f"(?:{_PART.pattern})+")
_AGO = re.compile(f"{_SPAN.pattern}(?:ago)?")


def instant(typed: str | None, now: int | None = None) -> str | None:
    """The ISO 8601 form that operations take, of a time or of a span before now such as 1h30m."""
    if typed is None:
        return None
    if typed == "now" or _AGO.fullmatch(typed):
        return format_time(max(0, (now or system_clock()) - _milliseconds(typed)))
    return _checked(typed, TIME_HELP)


def deadline(typed: str | None) -> str | None:
    """As `instant`, but a span lies ahead."""
    if typed is None:
        return None
    if _SPAN.fullmatch(typed):
        return format_time(min(system_clock() + _milliseconds(typed), parse_time("9999-01-01")))
    return _checked(typed, DEADLINE_HELP)


def _milliseconds(span: str) -> int:
    return round(1000 * sum(float(count) * _SECONDS[unit] for count, unit in _PART.findall(span)))


def _checked(typed: str, forms: str) -> str:
    try:
        parse_time(typed)
    except ValueError as error:
        # What follows the cause is advice for a URL.
        cause = str(error).partition(";")[0]
        raise InvalidRequest(f"Cannot use {typed[:80]!r}: {cause}.", hint=f"Give a time {forms}.") from None
    return typed
