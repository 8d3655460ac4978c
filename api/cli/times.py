"""Times as people type them."""

import re

from notestore.errors import InvalidRequest
from notestore.times import format_time, parse_time, system_clock

TIME_HELP = "such as 2h or 3d (ago), 2026-09-09 or 2026-09-09T14:02+02:00"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhdw]) ?")
_AGO = re.compile(f"(?:{_PART.pattern})+(?:ago)?")


def instant(typed: str | None) -> str | None:
    """The ISO 8601 form that operations take, of a time or of a span before now such as 1h30m."""
    if typed is None:
        return None
    if typed == "now" or _AGO.fullmatch(typed):
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in _PART.findall(typed))
        return format_time(max(0, system_clock() - round(seconds * 1000)))
    try:
        parse_time(typed)
    except ValueError as error:
        raise InvalidRequest(
            f"{typed[:80]!r} cannot be used as a time: {error}.", hint=f"Give a time {TIME_HELP}."
        ) from None
    return typed
