"""Counting work before it is done, so that a caller can give up on a job that turns out to be costly.

A request's size does not bound its cost: a few bytes can ask for the diff of two huge notes. The unit
is about a microsecond, but it is estimated and never timed, so a job always costs the same.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_BYTES_IN_A_UNIT = 256


class OverBudget(Exception):
    """A job has spent its budget. It is no TooLarge, which callers catch to go on without a diff."""


class _Meter(threading.local):
    spent = 0
    ceiling = math.inf


_meter = _Meter()


def spend(effort: int) -> None:
    _meter.spent += effort
    if _meter.spent > _meter.ceiling:
        raise OverBudget


def spend_on_bytes(size: int) -> None:
    """For a few passes over a text in C, such as reading, searching, copying and hashing it."""
    spend(size // _BYTES_IN_A_UNIT)


def spent() -> int:
    """All that this thread has ever spent."""
    return _meter.spent


@contextmanager
def budget(effort: float) -> Iterator[None]:
    outer = _meter.ceiling
    _meter.ceiling = min(outer, _meter.spent + effort)
    try:
        yield
    finally:
        _meter.ceiling = outer


@contextmanager
def unmetered() -> Iterator[None]:
    """For work that a job does for everyone, and that would be lost if it gave up."""
    before = _meter.spent, _meter.ceiling
    _meter.ceiling = math.inf
    try:
        yield
    finally:
        _meter.spent, _meter.ceiling = before
