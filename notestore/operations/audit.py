"""The audit list: who changed who may do what."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field

from notestore.control.audit import Audit
from notestore.errors import Unauthorized
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.models import LARGEST, Time
from notestore.operations.operation import action
from notestore.store import Access
from notestore.times import format_time

Record = Callable[[str, str | None, str | None], None]
"""Takes an action, the id of what it concerned, and a detail that holds none of the user's text."""


@contextmanager
def audited(access: Access) -> Iterator[Record]:
    """A transaction of the control tables, in which a change and its line in the audit list are one.

    The caller's key is looked at again inside it. Otherwise a request that was under way while its key
    was revoked could make something that the revocation neither lists nor ends.
    """
    store, caller = access.store, access.caller
    with store.control.transaction():
        now, key = store.clock(), store.keys.by_prefix(caller.actor.prefix)
        if key and not (key.is_valid(now) and key.role == caller.role):
            raise Unauthorized("Your rights changed during this request.", hint="Nothing was changed.")
        audit = Audit(store.control, access.record.id)
        yield lambda action, target, detail: audit.add(now, caller.actor, action, target, detail)


class AuditItem(Model):
    at: Time
    label: str
    """Who did it."""
    prefix: str
    action: str
    """Such as createKey, removeMember or settings."""
    target: str | None
    """The prefix or id of what it concerned."""
    target_label: str | None
    """That key's label or that member's name, as it is now."""
    detail: str | None


class AuditPage(Model):
    items: list[AuditItem]
    cursor: str | None


class ListAudit(Model):
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] = 100
    cursor: str | None = None


@action("audit", "master")
def audit(request: ListAudit, access: Access) -> AuditPage:
    """List who changed keys, members, links, webhooks and settings, newest first."""
    store = access.store
    before = int(*read_cursor(request.cursor, r"(\d{1,15})")) if request.cursor else LARGEST
    found = Audit(store.control, access.record.id).newest(before, request.limit + 1)
    shown = found[: request.limit]
    labels = {key.prefix: key.label for key in store.keys.of(access.record.id)}
    return AuditPage(
        items=[
            AuditItem(
                at=format_time(each.created),
                label=each.label,
                prefix=each.prefix,
                action=each.action,
                target=each.target,
                target_label=labels.get(each.target or ""),
                detail=each.detail,
            )
            for each in shown
        ],
        cursor=make_cursor(str(shown[-1].seq)) if len(found) > len(shown) else None,
    )
