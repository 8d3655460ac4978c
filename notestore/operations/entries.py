"""One entry of the activity log, as callers see it."""

import json
from typing import Annotated

from pydantic import Field, JsonValue

from notestore.change import Actor, ActorKind, Header, Op, Remark, Revision
from notestore.errors import TooLarge
from notestore.markdown import front_matter
from notestore.model import OMITTED_IF_NONE, Model
from notestore.operations.models import Time
from notestore.paths import Kind, kind_of, printed
from notestore.text.diff import hunks
from notestore.text.lines import Lines, close_last_lines
from notestore.times import format_time
from notestore.workspace.view import View

EXCERPT_CHARS = 500

# Less than the budget of a diff, since a page may have two hundred entries.
_EXCERPT_CELLS = 10_000_000


class Who(Model):
    kind: ActorKind
    id: str
    """The key's prefix."""
    name: str
    via: Annotated[str | None, OMITTED_IF_NONE] = None
    """For mcp, the key's owner."""
    trigger: Annotated[str | None, OMITTED_IF_NONE] = None
    """For sync: scheduled, manual or on-demand."""

    @classmethod
    def of(cls, actor: Actor) -> "Who":
        return cls(kind=actor.kind, id=actor.prefix, name=actor.label, via=actor.via, trigger=actor.trigger)


class FieldChange(Model):
    field: str
    """A front matter key, path, body or correction."""
    from_: Annotated[JsonValue, Field(alias="from")]
    to: JsonValue


class Event(Model):
    id: int
    op: Op
    kind: Kind | None
    path: str | None
    """Null, like kind, noteId and revision, for an entry about the whole workspace."""
    note_id: str | None
    created_at: Time
    reason: str
    run: str | None
    actor: Who
    approved_by: Annotated[Who | None, OMITTED_IF_NONE] = None
    """For a proposal, who accepted it."""
    fields: list[str]
    diff: list[FieldChange]
    revision: int | None
    change_id: str
    has_snapshot: bool
    """The state before this entry can be restored."""


class Context(Model):
    ip: str | None
    user_agent: str | None
    rollback: Annotated[dict[str, JsonValue] | None, OMITTED_IF_NONE] = None
    """For a rollback, what it went back to."""


class LineCounts(Model):
    added: int
    removed: int


class Entry(Event):
    context: Context
    lines: LineCounts | None
    """The size of the whole edit, front matter too. Null where no texts were compared."""


def describe_event(view: View, entry: Revision | Remark) -> Event:
    return Event.model_validate(_describe(view, entry, view.header(entry)))


def describe_entry(view: View, entry: Revision | Remark) -> Entry:
    header = view.header(entry)
    ip, user_agent = view.context(header) or (None, None)
    rollback = json.loads(header.rollback) if header.rollback else None
    context = Context(ip=ip, user_agent=user_agent, rollback=rollback)
    return Entry.model_validate(
        _describe(view, entry, header) | {"context": context, "lines": _line_counts(view, entry)}
    )


def _line_counts(view: View, entry: Revision | Remark) -> LineCounts | None:
    old, new = state_before(view, entry), view.as_seen(entry)
    if not isinstance(new, Revision) or new.kind == "attachment" or (old is None and new.op != "add"):
        return None
    if old and old.blob == new.blob:
        return LineCounts(added=0, removed=0)
    texts = close_last_lines(*(view.data(each.blob) if each and each.blob else b"" for each in (old, new)))
    try:
        found = hunks(*texts, max_cells=_EXCERPT_CELLS)
    except TooLarge:
        return None
    return LineCounts(
        added=sum(hunk.new_end - hunk.new_start for hunk in found),
        removed=sum(hunk.old_end - hunk.old_start for hunk in found),
    )


def state_before(view: View, entry: Revision | Remark) -> Revision | None:
    """The revision that an entry replaced, if it had content that the caller can still have."""
    old = view.index.previous(entry) if isinstance(entry, Revision) else None
    return old if old and old.blob and view.sees(old.file) else None


def _describe(view: View, entry: Revision | Remark, header: Header) -> dict[str, object]:
    old, seen, actor = state_before(view, entry), view.as_seen(entry), header.actor
    diff = _revision_changes(view, old, seen) if isinstance(seen, Revision) else _remark_changes(view, seen)
    return {
        "id": seen.entry,
        "op": seen.op,
        "kind": seen.file and kind_of(seen.file),
        "path": seen.file and printed(seen.file),
        "note_id": seen.note,
        "created_at": format_time(header.time),
        "reason": header.reason,
        "run": header.run,
        "actor": Who.of(actor),
        "approved_by": header.approved_by and Who.of(header.approved_by),
        "fields": [change.field for change in diff],
        "diff": diff,
        "revision": seen.seq,
        "change_id": header.id,
        "has_snapshot": old is not None,
    }


def _change(field: str, old: JsonValue, new: JsonValue) -> FieldChange:
    return FieldChange.model_validate({"field": field, "from": old, "to": new})


def _remark_changes(view: View, remark: Remark) -> list[FieldChange]:
    if remark.correction is None:
        return []
    opened = view.index.correction(remark.correction)[0]
    text = excerpt(view.data(opened.blob).decode()) if opened.blob and view.sees(opened.file) else None
    return [_change("correction", None, text) if remark.blob else _change("correction", text, None)]


def _revision_changes(view: View, old: Revision | None, new: Revision) -> list[FieldChange]:
    changes = [_change("path", printed(new.origin), new.path)] if new.origin else []
    unknown = old is None and new.op != "add"
    if new.kind == "attachment" or unknown or (old and old.blob == new.blob):
        return changes
    old_text, new_text = view.text(old), view.text(new)
    old_fields, new_fields = front_matter.fields(old_text), front_matter.fields(new_text)
    for key in front_matter.changed_keys(old_fields, new_fields):
        changes.append(_change(key, old_fields.get(key), new_fields.get(key)))
    # Front matter that gave no fields is text like any other.
    old_body = front_matter.split(old_text)[1] if old_fields else old_text
    new_body = front_matter.split(new_text)[1] if new_fields else new_text
    if old_body != new_body:
        removed, added = _changed_lines(old_body, new_body)
        changes.append(_change("body", removed if old else None, None if new.tombstone else added))
    return changes


def _changed_lines(old: str, new: str) -> tuple[str, str]:
    if not old or not new:
        return excerpt(old), excerpt(new)
    try:
        found = hunks(old.encode(), new.encode(), max_cells=_EXCERPT_CELLS)[:EXCERPT_CHARS]
    except TooLarge:
        return "…", "…"
    return (
        _lines(old, [(hunk.old_start, hunk.old_end) for hunk in found]),
        _lines(new, [(hunk.new_start, hunk.new_end) for hunk in found]),
    )


def _lines(text: str, ranges: list[tuple[int, int]]) -> str:
    lines = Lines(text)
    return excerpt("".join(lines.cut(*each) for each in ranges).removesuffix("\n"))


def excerpt(text: str, limit: int = EXCERPT_CHARS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
