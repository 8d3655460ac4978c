"""Telling a wrong clock from time that has passed, by the readings before and after."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from notestore.settings import DAY

TOLERANCE = 60_000
"""Clocks that differ by no more milliseconds than this count as agreeing."""

_ORDINARY_STEP = 2 * DAY + DAY // 24
_LONGEST_WAIT = 7 * DAY


class TrustedTime(NamedTuple):
    """The time by which a job that destroys things counts ages.

    One reading cannot tell a wrong clock from a long pause. So a jump ahead is believed only once the
    clock has gone on from there for a quarter of the jump, or for a week.
    """

    time: int
    doubted: int | None = None
    """The first reading after a jump that is not yet believed."""

    def after(self, reading: int) -> "TrustedTime":
        time, doubted = self
        if doubted is not None and reading - doubted >= min((doubted - time) // 4, _LONGEST_WAIT):
            time, doubted = doubted, None
        if reading - time <= _ORDINARY_STEP:
            return TrustedTime(reading)
        return TrustedTime(time, reading if doubted is None else min(doubted, reading))


def in_order(readings: Sequence[int], now: int) -> list[int]:
    """The likeliest times of events that happened in this order, before `now`, with these clock readings.

    The longest series of readings that never goes back is believed. Each other event gets the latest
    time that it can have had, so that nothing comes to look older than it is.
    """
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for place, reading in enumerate(readings):
        if reading <= now:
            length = bisect_right(ends, reading, key=readings.__getitem__)
            before[place] = ends[length - 1] if length else None
            ends[length : length + 1] = [place]
    times, believed = [], ends[-1] if ends else None
    for place in reversed(range(len(readings))):
        if place == believed:
            now, believed = readings[place], before[place]
        times.append(now)
    return times[::-1]
