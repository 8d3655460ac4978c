"""Which entries have outlived what a workspace keeps."""

from collections.abc import Iterator
from typing import NamedTuple

from notestore.change import Revision
from notestore.index.snapshot import Snapshot
from notestore.settings import DAY

FREE_KEEPS_ALL_DAYS = 30
FREE_KEEPS_DAILY_DAYS = 365

# A revision's age counts from the next one, so a head has none. The text before a tombstone is as old as
# that tombstone. A change that a wrong clock has dated may be newer than it looks, and ages nothing.
_AGED = """(
    SELECT r.*, c.time, lead(CASE WHEN c.clock IS NULL THEN c.time END) OVER note AS replaced,
           lead(r.op) OVER note = 'delete' AS is_last_text,
           lead(CASE WHEN c.clock IS NULL THEN c.time END, 2) OVER note AS revived
    FROM revisions r JOIN changes c ON c.position = r.change
    WINDOW note AS (PARTITION BY r.note ORDER BY r.entry)
)"""
_REVISIONS = f"""
SELECT entry FROM (
    SELECT entry, time, CASE WHEN is_last_text THEN revived ELSE replaced END AS ended
    FROM {_AGED} WHERE NOT thinned
)
WHERE ended < :all_before OR ended < :same_day_before AND ended / :day = time / :day
"""
_TOMBSTONES_OF_UNDOS = f"""
SELECT entry FROM {_AGED}
WHERE op = 'delete' AND (restored > 0 OR undoes IS NOT NULL) AND (replaced IS NULL OR replaced >= :all_before)
"""
# An open correction stays. A resolved one goes whole, once its resolving is old enough.
_REMARKS = """
SELECT r.entry, r.blob IS NOT NULL FROM remarks r
JOIN remarks last ON last.entry = coalesce(r.resolved, r.entry) JOIN changes c ON c.position = last.change
WHERE NOT r.thinned AND last.blob IS NULL AND c.time < :all_before AND c.clock IS NULL
"""
# A rewrite cannot keep the pushed commits that follow the first change that it alters.
_PUSHES = "SELECT id FROM changes WHERE pushed IS NOT NULL AND (time < :all_before OR entry >= :first)"


class Policy(NamedTuple):
    retention_days: int | None
    thins: bool

    @property
    def keeps_everything(self) -> bool:
        return self.retention_days is None and not self.thins


class Due(NamedTuple):
    revisions: frozenset[int] = frozenset()
    remarks: frozenset[int] = frozenset()
    corrections: int = 0
    """How many resolved corrections are among the remarks."""
    pushes: frozenset[str] = frozenset()
    """The changes that lose their pushed commits, and any text that only those hold."""


def due(index: Snapshot, policy: Policy, now: int) -> Due:
    if policy.keeps_everything:
        return Due()
    days = min(filter(None, [policy.retention_days, FREE_KEEPS_DAILY_DAYS if policy.thins else None]))
    limits = {
        "all_before": now - days * DAY,
        "same_day_before": now - FREE_KEEPS_ALL_DAYS * DAY if policy.thins else None,
        "day": DAY,
    }
    ask = index.connection.execute
    revisions = {entry for (entry,) in ask(_REVISIONS, limits)}
    for (entry,) in ask(_TOMBSTONES_OF_UNDOS, limits).fetchall() if revisions else ():
        tombstone = index.entry(entry)
        assert isinstance(tombstone, Revision)
        revisions.difference_update(_earlier_last_texts(index, tombstone))
    remarks = dict(ask(_REMARKS, limits).fetchall())
    pushes = ask(_PUSHES, limits | {"first": min([*revisions, *remarks], default=None)})
    return Due(
        frozenset(revisions), frozenset(remarks), sum(remarks.values()), frozenset(id_ for (id_,) in pushes)
    )


def _earlier_last_texts(index: Snapshot, tombstone: Revision) -> Iterator[int]:
    """An undo that went back to an earlier tombstone made the text before that one the last text again."""
    while tombstone.restored or tombstone.undoes:
        below = tombstone.restored + 1 if tombstone.restored else min(tombstone.undoes)
        earlier = next(index.revisions(tombstone.note, below), None)
        if earlier is None or not earlier.tombstone:
            return
        if text := index.previous(earlier):
            yield text.entry
        tombstone = earlier
