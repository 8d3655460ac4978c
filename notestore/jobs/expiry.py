"""Warning about, freezing and at last deleting a free workspace that no one uses."""

from typing import Literal

from notestore.control.idleness import Idleness, Stage
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.draft import Draft

Verdict = Stage | Literal["deleted"]


def expire(access: Access, now: int, *, dry_run: bool) -> Verdict:
    """Take the workspace at most one stage further, and say which it is in."""
    store = access.store
    record = store.workspaces.get(access.record.id)
    if record.plan != "free":
        return "active"
    idleness = record.idleness.later(now)
    if dry_run:
        return idleness.stage if idleness else "deleted"
    if idleness is None:
        return "deleted" if store.delete_workspace(record, if_expired=True) else "active"
    if idleness.stage != record.idleness.stage:
        # The announcement comes first: a stage must not start to run without it.
        access.write(lambda draft: _announce(draft, idleness))
    with store.control.transaction():
        current = store.workspaces.get(record.id)
        if (current.plan, current.idleness) != (record.plan, record.idleness):
            return current.idleness.stage
        store.workspaces.save(current._replace(idleness=idleness))
    return idleness.stage


def _announce(draft: Draft, idleness: Idleness) -> None:
    used, deleted = format_time(idleness.used)[:10], format_time(idleness.deleted)[:10]
    if idleness.expires is None:
        outlook = "It is now read-only. Unless reactivated, it will be"
    else:
        outlook = f"Unless used, it will be read-only from {format_time(idleness.expires)[:10]} and"
    reason = f"The workspace has not been used since {used}. {outlook} deleted from {deleted}."
    draft.begin(reason[: draft.settings.max_reason_chars], time=idleness.seen)
    draft.remark("expire", None)
