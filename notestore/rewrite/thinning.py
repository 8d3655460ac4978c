"""Removing what retention and the plan no longer keep."""

from notestore.change import Change, Remark, Revision
from notestore.index.retention import Due
from notestore.operations.retention import due_under, policy_of
from notestore.rewrite.edit import Edit
from notestore.rewrite.routine import exclusively, is_unfinished, rewrite
from notestore.store import Access
from notestore.workspace.draft import Draft


class _Thinning(Edit):
    def __init__(self, sealing_secret: bytes, due: Due) -> None:
        super().__init__(sealing_secret)
        self._entries = due.revisions | due.remarks
        self._pushes = due.pushes

    def thins(self, entry: Revision | Remark) -> bool:
        return entry.entry in self._entries

    def drops_push(self, change: Change) -> bool:
        return change.header.id in self._pushes


class _PolicyChanged(Exception):
    pass


def thin(access: Access, now: int) -> Due:
    """Remove what is due by `now`, and say what that was. It also finishes a rewrite that was cut short."""
    store = access.store
    with exclusively(access):
        record = store.workspaces.get(access.record.id)
        policy = policy_of(store, record)

        def confirm(draft: Draft) -> None:
            if policy_of(store, draft.workspace) != policy:
                raise _PolicyChanged

        due = due_under(store, record, policy, now)
        if any(due) or is_unfinished(access.workspace.repository.path):
            try:
                rewrite(access, _Thinning(record.secret, due), confirm)
            except _PolicyChanged:
                return Due()
        return due
