"""A note's revisions as the pages show them: with sizes, runs, and the gaps that retention left."""

from itertools import islice, zip_longest
from typing import Annotated

from pydantic import Field

from notestore.change import ActorKind, Op, Revision
from notestore.index.browsing import count_thinned, next_kept
from notestore.index.snapshot import NEWEST
from notestore.model import Model
from notestore.operations.models import Positive, Time
from notestore.operations.operation import query
from notestore.paths import Kind, printed
from notestore.times import format_time
from notestore.workspace.view import View


class Moment(Model):
    """One revision, with who made it, when and why."""

    seq: int
    op: Op
    path: str
    moved_from: str | None
    restored: int | None
    """The revision that this one went back to."""
    tombstone: bool
    size: int
    actor: ActorKind
    label: str
    prefix: str
    via: str | None
    approver: str | None
    at: Time
    reason: str
    run: str | None
    change_id: str


def moment_of(view: View, revision: Revision) -> Moment:
    header, seen = view.header(revision), view.as_seen(revision)
    return Moment(
        seq=seen.seq,
        op=seen.op,
        path=seen.path,
        moved_from=seen.origin and printed(seen.origin),
        restored=seen.restored or None,
        tombstone=seen.tombstone,
        size=seen.blob.size if seen.blob else 0,
        actor=header.actor.kind,
        label=header.actor.label,
        prefix=header.actor.prefix,
        via=header.actor.via,
        approver=header.approved_by.label if header.approved_by else None,
        at=format_time(header.time),
        reason=header.reason,
        run=header.run,
        change_id=header.id,
    )


class WithHead(Model):
    id: str
    kind: Kind
    head: Moment


class Timeline(Model):
    id: str
    before: Positive | None = None
    """The nextBefore of the page before."""
    limit: Annotated[Positive, Field(le=200)] = 50


class TimelineRow(Model):
    moment: Moment
    growth: int
    """In bytes, since the kept revision before; 0 where that is not known."""
    removed: int
    """How many revisions just before this one are no longer kept."""


class Moments(WithHead):
    rows: list[TimelineRow]
    next_before: int | None


@query("timeline")
def timeline(request: Timeline, view: View) -> Moments:
    """List a note's or an attachment's revisions, newest first."""
    head = view.find_id(request.id)
    found = list(islice(view.revisions(head.note, request.before or NEWEST), request.limit + 1))
    moments = [moment_of(view, revision) for revision in found]
    rows = [
        TimelineRow(
            moment=moment,
            growth=moment.size - older.size if older else moment.size if moment.op == "add" else 0,
            removed=count_thinned(
                view.index, head.note, older.seq if older else 0, moment.seq, view.caller.folder
            ),
        )
        for moment, older in islice(zip_longest(moments, moments[1:]), request.limit)
    ]
    next_before = rows[-1].moment.seq if len(found) > request.limit else None
    return Moments(
        id=head.note, kind=head.kind, head=moment_of(view, head), rows=rows, next_before=next_before
    )


class Locate(Model):
    id: str
    seq: Positive | None = None
    """The default is the head."""


class Located(WithHead):
    moment: Moment
    older: int | None
    newer: int | None


@query("locate")
def locate(request: Locate, view: View) -> Located:
    """Describe one revision, and name the kept ones on each side of it."""
    head = view.find_id(request.id)
    revision = view.revision(head, request.seq or head.seq)
    return Located(
        id=head.note,
        kind=head.kind,
        head=moment_of(view, head),
        moment=moment_of(view, revision),
        older=next((older.seq for older in view.revisions(head.note, revision.seq)), None),
        newer=next_kept(view.index, head.note, revision.seq, view.caller.folder),
    )
