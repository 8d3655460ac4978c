"""The activity log. Its entries are read from commits, so no change can be missing from it."""

from collections.abc import Callable, Iterator
from typing import Annotated, Self, TypeVar, get_args

from pydantic import Field, JsonValue, model_validator

from notestore.change import Op, Remark, Revision, one_line
from notestore.errors import NotFound, Resync, Thinned
from notestore.index.rows import THINNED
from notestore.index.snapshot import NEWEST
from notestore.markdown import front_matter
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.entries import (
    Entry,
    Event,
    describe_entry,
    describe_event,
    state_before,
)
from notestore.operations.models import Count, Instant, Positive, Tag
from notestore.operations.operation import query
from notestore.paths import Kind
from notestore.text.work_budget import spent
from notestore.workspace.view import View

OPS: tuple[Op, ...] = get_args(Op)
Described = TypeVar("Described", bound=Event)

_PAGE_EFFORT = 500_000


class Scoped(Model):
    path: str | None = None
    """Only the note there now, else the last one deleted there."""
    note_id: Annotated[str, Field(pattern=r"^[^/]+$")] | None = None
    """Only this note, wherever it is, and even if it is deleted."""
    folder: str | None = None
    """Only this folder, at any depth."""
    kind: Kind = "note"
    """What path names."""

    @model_validator(mode="after")
    def _one_scope(self) -> Self:
        if [self.path, self.note_id, self.folder].count(None) < 2:
            raise ValueError("send at most one of path, noteId and folder")
        return self


class Selected(Model):
    prefix: Tag | None = None
    """Only what this key did."""
    run: Tag | None = None
    """Only what this run did."""
    since: Instant | None = None
    """Inclusive."""
    until: Instant | None = None
    """Exclusive."""

    def entries(
        self, view: View, scope: str, ops: tuple[str, ...], before: int = NEWEST, after: int | None = None
    ) -> Iterator[Revision | Remark]:
        """The matching entries that the caller sees: newest first, or with `after` oldest first."""
        newest_first, after = after is None, after or 0
        # Times never decrease along the history, so a span of time is a span of ids.
        if self.since is not None:
            after = max(after, view.entry_at(self.since - 1))
        if self.until is not None:
            before = min(before, view.entry_at(self.until - 1) + 1)
        run = as_logged(self.run)
        ids = view.index.entry_ids(
            scope, ops, after=after, before=before, prefix=self.prefix, run=run, newest_first=newest_first
        )
        return _visible(view, ids)


def as_logged(run: str | None) -> str | None:
    """Spell a run as the log does. A blank one is kept, so that it matches nothing, not everything."""
    return run and (one_line(run) or run)


def folder_scope(folder: str) -> str:
    return f"{folder}/" if folder else ""


def _visible(view: View, ids: Iterator[int]) -> Iterator[Revision | Remark]:
    return (entry for id_ in ids if (entry := view.index.entry(id_)) and view.sees_entry(entry))


def _page(
    view: View,
    found: Iterator[Revision | Remark],
    limit: int,
    describe: Callable[[View, Revision | Remark], Described],
) -> tuple[list[Described], bool]:
    """Describe a page of entries, and say whether more follow. It ends early after half a second's work."""
    items: list[Described] = []
    until = spent() + _PAGE_EFFORT
    for entry in found:
        if len(items) == limit or spent() > until:
            return items, True
        items.append(describe(view, entry))
    return items, False


class Activity(Selected, Scoped):
    op: Op | None = None
    limit: Annotated[int, Field(ge=1, le=200), NOT_BOOLEAN] = 50
    before: Positive | None = None
    """The nextBefore of the page before."""
    after: Count | None = None
    """Give what followed this entry, oldest first. 0 is the start."""

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        if None not in (self.before, self.after):
            raise ValueError("send before or after, not both")
        return self


class Entries(Model):
    items: list[Entry]
    next_before: int | None
    next_after: Annotated[int | None, OMITTED_IF_NONE] = None
    """With after: what to send as after next time."""
    more: Annotated[bool | None, OMITTED_IF_NONE] = None
    """With after: further entries are waiting already."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Says so when the folder, note, key or run is unknown."""


@query("activity")
def activity(request: Activity, view: View) -> Entries:
    """List who changed what, when and why: newest first, or what followed an entry."""
    if request.path is not None:
        scope = view.find(view.file(request.path, request.kind)).note
    elif request.note_id is not None:
        scope = request.note_id
    else:
        scope = folder_scope(view.scope(request.folder))
    ops = (request.op,) if request.op else OPS
    if view.caller.folder and request.op in ("add", "delete"):
        ops += ("move",)
    if request.after is not None:
        _require_unbroken(view, folder_scope(view.caller.folder) if request.note_id else scope, request.after)
    found = (
        entry
        for entry in request.entries(view, scope, ops, request.before or NEWEST, request.after)
        if request.op in (None, view.as_seen(entry).op)
    )
    items, more = _page(view, found, request.limit, describe_entry)
    notice = None if items else view.unmatched(view.scope(request.folder)) or _unknown(request, view)
    if request.after is None:
        return Entries(items=items, next_before=items[-1].id if more else None, notice=notice)
    next_after = items[-1].id if more else view.index.state.entry
    return Entries(items=items, next_before=None, next_after=next_after, more=more, notice=notice)


def _unknown(request: Activity, view: View) -> str | None:
    """An empty list would say that it did nothing, where its name may only be mistyped."""
    seen = folder_scope(view.caller.folder)
    if request.note_id and not next(Selected().entries(view, request.note_id, OPS), None):
        return "No note has that id."
    if request.prefix and not next(Selected(prefix=request.prefix).entries(view, seen, OPS), None):
        return "No change has that prefix. A key's prefix is in its entries, and is not its label."
    if request.run and not next(Selected(run=request.run).entries(view, seen, OPS), None):
        return "No change is of that run."
    return None


def is_known(view: View, entry: int) -> bool:
    """Whether an id names a moment of this history. One from before a recovery may not."""
    return entry in (0, view.index.state.entry) or view.index.entry(entry) is not None


def _require_unbroken(view: View, scope: str, after: int) -> None:
    if not is_known(view, after) or next(view.index.entry_ids(scope, [THINNED], after=after), None):
        raise Resync(
            f"The entries that follow {after} are not known here any more.",
            hint="List the notes again, and continue from that list's asOf.",
        )


class OneEntry(Model):
    id: Positive


class Before(Model):
    path: str
    revision: int
    content: str | None
    """Null for an attachment."""
    fields: dict[str, JsonValue]


class EntryWithSnapshot(Entry):
    before: Before | None


@query("entry")
def entry(request: OneEntry, view: View) -> EntryWithSnapshot:
    """Show one entry, with the note as it was just before."""
    found = view.index.entry(request.id)
    if found is None or not view.sees_entry(found):
        raise NotFound(f"There is no entry {request.id}.", hint="List the activity to find its id.")
    if found.thinned:
        raise Thinned(
            f"Entry {request.id} has been removed from the history.",
            hint="The activity lists those that are kept.",
        )
    before = None
    if old := state_before(view, found):
        content = view.text(old) if old.kind == "note" else None
        before = Before(
            path=old.path, revision=old.seq, content=content, fields=front_matter.fields(content or "")
        )
    return EntryWithSnapshot(**dict(describe_entry(view, found)), before=before)


class Follow(Model):
    after: Count | None = None
    """The id of the last entry seen. The default is now."""
    proposals: bool = False
    """Also send what happens to proposals from now on, as events named proposal."""


class Events(Model):
    items: list[Event]
    after: int
    """Where to go on from."""
    more: bool
    commit: str | None
    """Unless there is more, nothing is new while the branch points here."""


_EVENTS_AT_ONCE = 100


@query("events")
def follow(request: Follow, view: View) -> Events:
    """The entries after one, oldest first, with no gap and no repeat."""
    newest, scope = view.index.state.entry, folder_scope(view.caller.folder)
    after = newest if request.after is None else request.after
    _require_unbroken(view, scope, after)
    found = _visible(view, view.index.entry_ids(scope, OPS, after=after, newest_first=False))
    items, more = _page(view, found, _EVENTS_AT_ONCE, describe_event)
    return Events(items=items, after=items[-1].id if more else newest, more=more, commit=view.index.state.tip)
