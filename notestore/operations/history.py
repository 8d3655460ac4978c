"""One note's past: its revisions, any one of them, the difference between two, and who wrote each line."""

from functools import cache
from itertools import groupby, islice
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from notestore.change import Op, Revision
from notestore.errors import InvalidRequest
from notestore.hints import Advice
from notestore.index.snapshot import NEWEST
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.blame import line_origins
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.entries import Who
from notestore.operations.models import Paged, Positive, Time
from notestore.operations.operation import query
from notestore.paths import Kind
from notestore.text.diff import unified_diff
from notestore.times import format_time
from notestore.workspace.view import View

_TAKES = {
    "list": {"limit", "cursor"},
    "revision": {"seq", "offset", "max_chars"},
    "diff": {"seq", "from_seq"},
    "blame": {"seq"},
}


class History(Paged):
    path: str | None = None
    """The note there now, else the last one deleted there."""
    id: str | None = None
    """The note, wherever it is."""
    kind: Kind = "note"
    view: Literal["list", "revision", "diff", "blame"] = "list"
    limit: Annotated[int, Field(ge=1, le=50), NOT_BOOLEAN] = 20
    """For list."""
    cursor: str | None = None
    """For list: from the page before."""
    seq: Positive | None = None
    """For revision, diff and blame. The default is the head."""
    from_seq: Positive | None = None
    """For diff. The default is the revision before seq."""

    @model_validator(mode="after")
    def _fits_its_view(self) -> Self:
        if (self.path is None) == (self.id is None):
            raise ValueError("send either path or id")
        for name in sorted(set().union(*_TAKES.values()) - _TAKES[self.view]):
            if getattr(self, name) != History.model_fields[name].default:
                views = " or ".join(view for view, names in _TAKES.items() if name in names)
                raise ValueError(f"{to_camel(name)} goes with view {views}, not {self.view}")
        return self


class Row(Model):
    seq: int
    op: Op
    path: str
    label: str
    prefix: str
    at: Time
    reason: str
    tombstone: bool
    change_id: str
    commit: str
    approved_by: Annotated[Who | None, OMITTED_IF_NONE] = None
    """For a proposal, who accepted it."""


class OfNote(Model):
    path: str
    id: str


class Revisions(OfNote):
    revisions: list[Row]
    thinned: bool
    """Some of this note's revisions have been removed."""
    cursor: str | None


class OldRevision(OfNote):
    seq: int
    content: str
    tombstone: bool
    truncated: bool
    next_offset: int | None


class Diff(OfNote):
    from_seq: int | None
    """Null where seq is the first revision."""
    seq: int
    diff: str


class Span(Model):
    start: int
    """The first line, counted from 1."""
    lines: int
    seq: int
    label: str
    at: Time
    reason: str
    thinned: bool
    """Retention has removed what came before seq, so these lines may be older, and someone else's."""


class Blame(OfNote):
    spans: list[Span]


@query("history")
def history(request: History, view: View) -> Revisions | OldRevision | Diff | Blame:
    """List a note's revisions, or show one, a diff of two, or who wrote each line. It follows moves."""
    if request.path is None:
        head = view.find_id(request.id or "")
    else:
        head = view.find(view.file(request.path, request.kind))
    if request.view == "list":
        return _revisions(request, view, head)
    if head.kind == "attachment":
        raise InvalidRequest(
            f"An attachment has no {request.view} view.",
            hint=Advice.NOT_TEXT(),
        )
    revision = view.revision(head, request.seq or head.seq)
    if request.view == "diff":
        return _diff(request, view, head, revision)
    if request.view == "blame":
        return _blame(view, head, revision)
    content, next_offset = request.cut(view.text(revision))
    return OldRevision(
        path=head.path,
        id=head.note,
        seq=revision.seq,
        content=content,
        tombstone=revision.tombstone,
        truncated=next_offset is not None,
        next_offset=next_offset,
    )


def _revisions(request: History, view: View, head: Revision) -> Revisions:
    below = NEWEST if request.cursor is None else int(read_cursor(request.cursor, r"(\d{1,16})")[0])
    found = view.revisions(head.note, below)
    page = list(islice(found, request.limit))
    return Revisions(
        path=head.path,
        id=head.note,
        revisions=[_row(view, revision) for revision in page],
        thinned=view.index.is_thinned(head.note),
        cursor=make_cursor(str(page[-1].seq)) if next(found, None) else None,
    )


def _row(view: View, revision: Revision) -> Row:
    header, commit = view.header(revision), view.index.change_of(revision).oid
    return Row(
        seq=revision.seq,
        op=view.as_seen(revision).op,
        path=revision.path,
        label=header.actor.label,
        prefix=header.actor.prefix,
        at=format_time(header.time),
        reason=header.reason,
        tombstone=revision.tombstone,
        change_id=header.id,
        commit=commit,
        approved_by=Who.of(header.approved_by) if header.approved_by else None,
    )


def _diff(request: History, view: View, head: Revision, new: Revision) -> Diff:
    if request.from_seq is None:
        old = next(view.revisions(head.note, new.seq), None)
    else:
        old = view.revision(head, request.from_seq)
    diff = unified_diff(
        view.text(old) if old and not old.tombstone else None,
        None if new.tombstone else view.text(new),
        old_file=(old or new).file,
        new_file=new.file,
        max_cells=view.settings.max_diff_cells,
    )
    return Diff(path=head.path, id=head.note, from_seq=old.seq if old else None, seq=new.seq, diff=diff)


def _blame(view: View, head: Revision, newest: Revision) -> Blame:
    @cache
    def author(origin: int) -> dict[str, object]:
        header = view.header(view.revision(head, abs(origin)))
        who = {"label": header.actor.label, "at": format_time(header.time), "reason": header.reason}
        return who | {"seq": abs(origin), "thinned": origin < 0}

    spans, start = [], 1
    for origin, run in groupby(line_origins(view, newest)):
        spans.append(Span.model_validate(author(origin) | {"start": start, "lines": sum(1 for _ in run)}))
        start += spans[-1].lines
    return Blame(path=head.path, id=head.note, spans=spans)
