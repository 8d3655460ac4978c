"""Times are whole milliseconds since 1970, UTC."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

Clock = Callable[[], int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def format_time(at: int) -> str:
    return f"{_format_second(at // 1000)}.{at % 1000:03}Z"


@lru_cache(maxsize=1024)
def _format_second(second: int) -> str:
    return (_EPOCH + timedelta(seconds=second)).isoformat().removesuffix("+00:00")


def parse_time(text: str) -> int:
    """Read an ISO 8601 instant with an offset, or a date as its midnight in UTC."""
    try:
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo is None and _is_date(text):
            moment = moment.replace(tzinfo=UTC)
        if moment.tzinfo is not None:
            return (moment.astimezone(UTC) - _EPOCH) // _MILLISECOND
    except (ValueError, OverflowError):
        raise ValueError(
            "this is not a time; write 2026-09-09T14:02:11Z or 2026-09-09, and in a URL write + as %2B"
        ) from None
    raise ValueError("this time has no offset; end it with Z for UTC, or with one such as +02:00")


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
