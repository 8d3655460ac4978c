"""Giving the changes that a wrong clock has dated their likeliest times."""

from dataclasses import replace

from notestore.change import Change
from notestore.clocks import in_order
from notestore.model import Model
from notestore.rewrite.edit import Edit
from notestore.rewrite.routine import exclusively, rewrite
from notestore.store import Access
from notestore.times import Clock, format_time


class Mended(Model):
    applied: bool
    clock: str
    """The time now, which is taken to be right."""
    changes: int
    """How many get another time, or lose the mark that theirs is in doubt."""
    first: str | None
    """The time that the first of them has before it is mended."""


class _Mending(Edit):
    def __init__(self, sealing_secret: bytes, times: dict[str, int], clock: Clock) -> None:
        super().__init__(sealing_secret)
        self._times = times
        self._latest = max(times.values())
        self._clock = clock

    def time(self, change: Change) -> int:
        if change.header.id not in self._times:
            # It was written while the rewrite ran.
            self._latest = max(self._latest, min(change.reading, self._clock()))
            self._times[change.header.id] = self._latest
        return self._times[change.header.id]

    def apply(self, change: Change) -> Change:
        return replace(super().apply(change), clock=None)


def mend_times(access: Access, *, dry_run: bool = False) -> Mended:
    access.caller.require("master")
    with exclusively(access):
        repository = access.workspace.repository
        line = repository.line(repository.log.head()) or []
        # Entries are left out, since a long history's would fill the memory.
        changes = [replace(change, entries=(), receipt=None) for _, change in repository.changes(line)]
        now = access.store.clock()
        if not any(change.is_misdated(now) for change in changes):
            return Mended(applied=False, clock=format_time(now), changes=0, first=None)
        # A clock that read less than the workspace's creation was behind, however many changes it dated.
        earliest = access.record.created if access.record.created <= now else 0
        readings = [
            now + 1 if each.clock is not None and each.clock < earliest else each.reading for each in changes
        ]
        times = dict(zip((each.header.id for each in changes), in_order(readings, now), strict=True))
        wrong = [
            each.header.time
            for each in changes
            if each.clock is not None or times[each.header.id] != each.header.time
        ]
        if not dry_run:
            rewrite(access, _Mending(access.record.secret, times, access.store.clock), lambda draft: None)
        return Mended(
            applied=not dry_run, clock=format_time(now), changes=len(wrong), first=format_time(wrong[0])
        )
