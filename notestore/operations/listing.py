"""Listing notes, attachments and tags. Search is imported where it is used: a plain list starts sooner."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from notestore.change import Revision, fitted
from notestore.index.snapshot import NEWEST
from notestore.markdown import front_matter
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.freshness import Fresh, sync_sources
from notestore.operations.models import Instant, Time
from notestore.operations.operation import action
from notestore.paths import Kind
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.view import View

if TYPE_CHECKING:
    from notestore.search.filters import Sql
    from notestore.search.selecting import Row, SortKey

Filters = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=20)]


def _one_name(sort: str) -> str:
    if not sort.removeprefix("-").strip() or "," in sort:
        raise ValueError("name one field, such as due, or -due for the reverse order")
    return sort


class InFolder(Model):
    folder: str | None = None
    """Only what is in this folder, at any depth."""


class Filtered(InFolder):
    tag: Filters = Field(default=[])
    """Only notes that have all of these tags. `a` covers `a/b`."""
    where: Filters = Field(default=[])
    """Conditions on front matter fields, such as `status=open` or `due<2027-01-01`, or a name that is set."""


class List(Filtered, Fresh):
    kind: Kind = "note"
    deleted: bool = False
    """List tombstones instead."""
    at: Instant | None = None
    """List the workspace as it was at this time."""
    depth: Annotated[int, Field(ge=1, le=1), NOT_BOOLEAN] | None = None
    """1 lists only what is directly in the folder, and its subfolders."""
    sort: Annotated[str, Field(max_length=1000), AfterValidator(_one_name)] | None = None
    """One front matter field, `at` or `path`. A - before it reverses the order."""
    fields: Annotated[str, Field(max_length=1000)] | None = None
    """Front matter fields to add to each item, with commas between."""
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] = 100
    cursor: str | None = None
    """From the page before. Send the other fields unchanged."""

    @property
    def needs_tables(self) -> bool:
        """Whether the list waits until the notes are indexed."""
        return bool(self.tag or self.where or self.sort not in (None, "path"))

    @model_validator(mode="after")
    def _of_current_notes(self) -> Self:
        if self.needs_tables and (self.at is not None or self.deleted or self.kind != "note"):
            raise ValueError("tag, where and sort are for today's notes: leave out at, deleted and kind")
        return self

    def shown(self, view: View) -> str | None:
        # A later page shows the moment of the first.
        return view.scope(self.folder) if self.cursor is None else None


class Listed(Model):
    path: str
    id: str
    revision: int
    size: int | None
    """In bytes. Null for a revision whose text has been removed from the history."""
    at: Time
    label: str
    fields: Annotated[dict[str, JsonValue] | None, OMITTED_IF_NONE] = None
    """Those of the requested fields that the note has."""
    fields_error: Annotated[front_matter.FieldsError | None, OMITTED_IF_NONE] = None
    """Why the requested fields could not be read."""


class Subfolder(Model):
    path: str
    notes: int
    """How many the same list would have in it, at any depth."""


class Listing(Model):
    items: list[Listed]
    cursor: str | None
    as_of: int
    """The entry that all pages are true of; with tag, where or sort, this page. Events continue from it."""
    folders: Annotated[list[Subfolder] | None, OMITTED_IF_NONE] = None
    """With depth=1, on the first page."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Names a folder, tag or field that matches nothing."""


class TagCount(Model):
    tag: str
    count: int
    """How many notes it finds: that of `a` includes `a/b`."""


class Tags(Model):
    items: list[TagCount]
    notice: Annotated[str | None, OMITTED_IF_NONE] = None


@action("list", "read")
def list_notes(request: List, access: Access) -> Listing:
    """List notes in path order, or chosen and sorted by their tags and fields."""
    if not request.needs_tables:
        if request.fresh:
            sync_sources(access, request)
        return access.read(partial(_from_index, request))
    from notestore.derived.tables import with_tables
    from notestore.search.filters import parse_filters
    from notestore.search.tables import SEARCH

    filters = parse_filters(request.tag, request.where)
    if request.fresh:
        sync_sources(access, request)
    return with_tables(access, SEARCH, partial(_from_tables, request, filters))


@action("tags", "read")
def list_tags(request: InFolder, access: Access) -> Tags:
    """List the tags of the notes, the most used first."""
    from notestore.derived.tables import with_tables
    from notestore.search import selecting
    from notestore.search.tables import SEARCH

    def count(tables: Connection, view: View) -> Tags:
        counts = selecting.tag_counts(tables, view.scope(request.folder))
        items = [TagCount(tag=tag, count=count) for tag, count in counts]
        return Tags(items=items, notice=view.unmatched(request.folder))

    return with_tables(access, SEARCH, count)


def _from_index(request: List, view: View) -> Listing:
    as_of = view.index.state.entry if request.at is None else view.entry_at(request.at)
    after = ("", 0)
    if request.cursor is not None:
        entry, last, path = read_cursor(request.cursor, r"(\d{1,16}) (\d{1,16}) ([^\x00]+)")
        as_of, after = int(entry), (path, int(last))
    folder, moment = view.scope(request.folder), NEWEST if as_of == view.index.state.entry else as_of
    if request.depth:
        found = _directly_in(request, view, folder, moment, after)
    else:
        found = view.index.listing(request.kind, folder, deleted=request.deleted, entry=moment, after=after)
    page = list(islice(found, request.limit))
    items = [_listed(request, view, head) for head in page]
    cursor = make_cursor(f"{as_of} {page[-1].entry} {page[-1].path}") if next(found, None) else None
    return Listing(
        items=items,
        cursor=cursor,
        as_of=as_of,
        folders=_subfolders(request, view, folder, moment) if request.depth and not request.cursor else None,
        notice=_absent_fields(request, items, cursor) if page else view.unmatched(request.folder),
    )


def _directly_in(
    request: List, view: View, folder: str, moment: int, after: tuple[str, int]
) -> Iterator[Revision]:
    """A subfolder costs one seek, whatever it holds."""
    start = len(folder) + 1 if folder else 0
    while True:
        for head in view.index.listing(
            request.kind, folder, deleted=request.deleted, entry=moment, after=after
        ):
            if (slash := head.path.find("/", start)) >= 0:
                # '0' follows '/'.
                after = (head.path[:slash] + "0", 0)
                break
            yield head
        else:
            return


def _subfolders(request: List, view: View, folder: str, moment: int) -> list[Subfolder]:
    prefix = f"{folder}/" if folder else ""
    staying = (
        "until IS NULL" if moment == NEWEST else "since <= :moment AND (until IS NULL OR until > :moment)"
    )
    slash = "instr(substr(path, :start + 1), '/')"
    rows = view.index.connection.execute(
        f"SELECT substr(path, 1, :start + {slash} - 1), count(*) FROM stays WHERE kind = :kind"
        f" AND deleted = :deleted AND path >= :low AND path < :high AND {staying} AND {slash}"
        " GROUP BY 1 ORDER BY 1",
        {"kind": request.kind, "deleted": request.deleted, "moment": moment, "start": len(prefix)}
        | {"low": prefix, "high": f"{folder}0" if folder else b""},
    )
    return [Subfolder(path=path, notes=count) for path, count in rows]


def _from_tables(request: List, filters: "list[Sql]", tables: Connection, view: View) -> Listing:
    from notestore.search import selecting
    from notestore.search.tables import revision_of

    folder, sort = view.scope(request.folder), request.sort or "path"
    selecting.refuse_odd_dates(tables, folder, request.where)
    after = None if request.cursor is None else _position(request.cursor)
    rows = selecting.select(
        tables, folder, filters, shallow=bool(request.depth), sort=sort, after=after, limit=request.limit + 1
    )
    page, folders, notice = rows[: request.limit], None, None
    if request.depth and not after:
        folders = [
            Subfolder(path=path, notes=count) for path, count in selecting.subfolders(tables, folder, filters)
        ]
    if not (page or after):
        notice = view.unmatched(request.folder) or selecting.why_none_pass(
            tables, folder, request.tag, request.where
        )
    elif not after and page[0].key is None and selecting.is_field(sort):
        notice = selecting.unknown_field(tables, folder, sort.removeprefix("-"))
    items = [_listed(request, view, revision_of(view, row.entry)) for row in page]
    cursor = _cursor(page[-1]) if len(rows) > len(page) else None
    return Listing(
        items=items,
        cursor=cursor,
        as_of=view.index.state.entry,
        folders=folders,
        notice=notice or _absent_fields(request, items, cursor),
    )


def _absent_fields(request: List, items: list[Listed], cursor: str | None) -> str | None:
    """Only for a list of one page, since another page may have them."""
    if not (request.fields and items) or request.cursor or cursor:
        return None
    found = {name for item in items for name in item.fields or ()}
    absent = [name for name in map(str.strip, request.fields.split(",")) if name and name not in found]
    return f"No listed note has the field {fitted(' or '.join(absent), 200)}." if absent else None


def _cursor(row: "Row") -> str:
    key = "" if row.key is None else f"t{row.key}" if isinstance(row.key, str) else f"n{row.key!r}"
    return make_cursor(f"{key}\n{row.path}")


def _position(cursor: str) -> "tuple[SortKey, str]":
    number, text, path = read_cursor(cursor, r"(?:n(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)|t((?s:.+)))?\n([^\n]+)")
    return float(number) if number else text, path


def _listed(request: List, view: View, head: Revision) -> Listed:
    header = view.header(head)
    fields = error = None
    if request.fields is not None:
        from notestore.search.filters import name_key

        matter = front_matter.parse(view.text(head) if head.blob and head.kind == "note" else "")
        has = {name_key(name): value for name, value in matter.fields.items()}
        wanted = [name.strip() for name in request.fields.split(",")]
        fields, error = {name: has[name_key(name)] for name in wanted if name_key(name) in has}, matter.error
    return Listed(
        path=head.path,
        id=head.note,
        revision=head.seq,
        size=head.blob.size if head.blob else 0 if head.tombstone else None,
        at=format_time(header.time),
        label=header.actor.label,
        fields=fields,
        fields_error=error,
    )
