"""Short forms of the replies that would fill a model's context. `details` gives the whole text form."""

from collections.abc import Iterator
from functools import singledispatch

from notestore.model import Model
from notestore.operations.activity import Entries
from notestore.operations.listing import Listing
from notestore.operations.rollback.models import RolledBack
from notestore_api.text_form.forms import after_entry, after_items, lines, listed_fields
from notestore_api.text_form.framing import Body, as_json
from notestore_api.text_form.left_out import rest

_SHORT_DIFF = 2000


@singledispatch
def brief(reply: Model) -> Iterator[str]:
    return lines(reply)


@brief.register
def _listing(reply: Listing) -> Iterator[str]:
    yield f"notes {len(reply.items)}"
    yield from after_items(reply)
    rows = [(item.path, list(listed_fields(item))) for item in reply.items]
    if any(fields for _, fields in rows):
        for path, fields in rows:
            yield from (f"path {path}", *fields)
    elif rows:
        yield Body("\n".join(path for path, _ in rows))


@brief.register
def _entries(reply: Entries) -> Iterator[str]:
    """Who, when and why are said only where they differ from the entry above."""
    above: tuple[str, ...] = ("", "", "")
    for entry in reply.items:
        run = f" run {as_json(entry.run)}" if entry.run else ""
        heads = (
            f"by {as_json(entry.actor.name)} ({entry.actor.id}){run}",
            f"at {entry.created_at[:16]}Z",
            f"change {entry.change_id} {entry.reason}",
        )
        yield from (head for head, last in zip(heads, above, strict=True) if head != last)
        above = heads
        yield f"entry {entry.id} {entry.op} {entry.path or ''}"
        yield from after_entry(entry)
    yield from rest(reply, "items")


@brief.register
def _rolled_back(reply: RolledBack) -> Iterator[str]:
    for part in lines(reply):
        if not isinstance(part, Body) or len(part) <= _SHORT_DIFF:
            yield part
        else:
            where = "history has each note's." if reply.applied else "Send details true to see it."
            yield f"diffLeftOut {len(part)} characters. {where}"
