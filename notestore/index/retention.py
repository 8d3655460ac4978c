"""Which entries have outlived what a workspace keeps."""

from typing import NamedTuple

from notestore.index.snapshot import Snapshot
from notestore.settings import DAY

FREE_KEEPS_ALL_DAYS = 30
FREE_KEEPS_DAILY_DAYS = 365

# A revision's age counts from the next one. A head has none, and nor has the last text of a deleted note.
_REVISIONS = """
SELECT entry FROM (
    SELECT r.entry, r.thinned, c.time,
           lead(c.time) OVER note AS replaced,
           lead(r.op) OVER note = 'delete' AND lead(r.entry, 2) OVER note IS NULL AS is_last_text
    FROM revisions r JOIN changes c ON c.position = r.change
    WINDOW note AS (PARTITION BY r.note ORDER BY r.entry)
)
WHERE NOT thinned AND NOT is_last_text
  AND (replaced < :all_before OR replaced < :same_day_before AND replaced / :day = time / :day)
"""
# An open correction stays. A resolved one goes whole, once its resolving is old enough.
_REMARKS = """
SELECT r.entry FROM remarks r
JOIN remarks last ON last.entry = coalesce(r.resolved, r.entry) JOIN changes c ON c.position = last.change
WHERE NOT r.thinned AND last.blob IS NULL AND c.time < :all_before
"""
_PUSHES = "SELECT id FROM changes WHERE pushed IS NOT NULL AND time < :all_before ORDER BY position"


class Policy(NamedTuple):
    retention_days: int | None
    thins: bool

    @property
    def keeps_everything(self) -> bool:
        return self.retention_days is None and not self.thins


class Due(NamedTuple):
    revisions: frozenset[int] = frozenset()
    remarks: frozenset[int] = frozenset()
    pushes: tuple[str, ...] = ()
    """The changes whose pushed commits, with any text that only those hold, are old enough to go."""


def due(index: Snapshot, policy: Policy, now: int) -> Due:
    if policy.keeps_everything:
        return Due()
    days = min(filter(None, [policy.retention_days, FREE_KEEPS_DAILY_DAYS if policy.thins else None]))
    values = {
        "all_before": now - days * DAY,
        "same_day_before": now - FREE_KEEPS_ALL_DAYS * DAY if policy.thins else None,
        "day": DAY,
    }
    revisions, remarks, pushes = (
        [value for (value,) in index.connection.execute(query, values)]
        for query in (_REVISIONS, _REMARKS, _PUSHES)
    )
    return Due(frozenset(revisions), frozenset(remarks), tuple(pushes))
