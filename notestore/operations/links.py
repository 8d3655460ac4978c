"""Backlinks, outgoing and broken links, and following a link."""

import heapq
from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby, islice
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from notestore.change import Revision, fitted
from notestore.errors import InvalidRequest, NotFound
from notestore.index.snapshot import NEWEST
from notestore.links.keys import folder_of
from notestore.links.resolver import Destination, Names, Resolver
from notestore.links.tables import LinkTables, catch_up, mention_of, with_links
from notestore.markdown.links import WIKI_LINK, Link, wiki_link
from notestore.markdown.note import ParsedNote
from notestore.markdown.section_edits import no_such_section
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.models import Paged
from notestore.operations.operation import action
from notestore.operations.reading import Note, Part, note_reply
from notestore.paths import Kind
from notestore.store import Access
from notestore.workspace.view import View

T = TypeVar("T")

_TEXT_CHARS = 300


class _Listed(Model):
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] = 100
    cursor: str | None = None

    def position(self) -> tuple[str, int]:
        """The first link to list: its note, and its line or offset there."""
        offset, file = read_cursor(self.cursor, r"([0-9]{1,15}) (.+)") if self.cursor else ("0", "")
        return file, int(offset)

    def page(self, found: Iterator[tuple[str, int, T]]) -> tuple[list[T], str | None]:
        start = self.position()
        rows = list(islice(dropwhile(lambda row: row[:2] < start, found), self.limit + 1))
        cursor = make_cursor(f"{rows[-1][1]} {rows[-1][0]}") if len(rows) > self.limit else None
        return [item for _, _, item in rows[: self.limit]], cursor


def _with_resolver(access: Access, look: Callable[[View, LinkTables, Resolver], T]) -> T:
    def with_view(view: View) -> T:
        return with_links(
            view, lambda tables: look(view, tables, Resolver(Names(view, tables.aliased), NEWEST))
        )

    catch_up(access)
    return access.read(with_view)


class ListBacklinks(_Listed):
    path: str
    kind: Kind = "note"


class Backlink(Model):
    path: str
    """The note that holds the link."""
    id: str
    revision: int
    line: int
    text: str
    """That line as it is written, or the part of a long one around the link."""


class Backlinks(Model):
    items: list[Backlink]
    cursor: str | None


@action("backlinks", "read")
def backlinks(request: ListBacklinks, access: Access) -> Backlinks:
    """List the lines that link to a note or an attachment, in path order."""

    def found(view: View, tables: LinkTables, resolver: Resolver) -> Iterator[tuple[str, int, Backlink]]:
        target = _linked(view, request.path, request.kind)
        start = max(request.position()[0], view.caller.folder and f"{view.caller.folder}/")
        lookups = resolver.lookups(target.file, tables.aliases(target))
        rows = heapq.merge(*(tables.linking(each, start) for each in lookups))
        for (file, entry), held in groupby(rows, lambda row: row[:2]):
            if not view.sees(file):
                return
            lines: dict[int, int] = {}
            for row in held:
                if (to := resolver.resolve(folder_of(file), row.mention)).is_file and to.file == target.file:
                    lines |= row.lines()
            if lines and isinstance(head := view.index.entry(entry), Revision):
                text = view.text(head)
                for line, offset in sorted(lines.items()):
                    shown = _line_around(text, offset)
                    item = Backlink(path=head.path, id=head.note, revision=head.seq, line=line, text=shown)
                    yield file, line, item

    items, cursor = _with_resolver(access, lambda *given: request.page(found(*given)))
    return Backlinks(items=items, cursor=cursor)


def _linked(view: View, path: str, kind: Kind) -> Revision:
    """A path that no note has may be an attachment's, without the caller having to say so."""
    file = view.file(path, kind)
    if kind == "note" and not view.index.at_file(file):
        attachment = view.index.at_file(file.removesuffix(".md"))
        if attachment and not attachment.tombstone:
            return attachment
    return view.find_live(file)


def _line_around(text: str, at: int) -> str:
    earliest = max(0, at - _TEXT_CHARS)
    start = max(earliest, text.rfind("\n", earliest, at) + 1)
    line = text[start : at + _TEXT_CHARS].partition("\n")[0]
    if len(line) > _TEXT_CHARS and at - start > _TEXT_CHARS // 2:
        line = "…" + line[at - start - _TEXT_CHARS // 2 :]
    return fitted(line.removeprefix("\ufeff"), _TEXT_CHARS)


class ListOutlinks(_Listed):
    path: str | None = None
    """The note whose links to list."""
    folder: str | None = None
    """Instead of path: the links of all notes in this folder. With neither, of all notes."""
    broken: bool = False
    """Only links that lead nowhere."""

    @model_validator(mode="after")
    def _a_note_or_a_folder(self) -> Self:
        if self.path is not None and self.folder is not None:
            raise ValueError("send path or folder, not both")
        return self


class Outlink(Model):
    path: str
    """The note that holds the link."""
    line: int
    target: str
    """As it is written."""
    to: str | None
    """The path that it leads to. Null if the caller sees nothing there."""


class Outlinks(Model):
    items: list[Outlink]
    cursor: str | None
    notice: str | None = None


@action("outlinks", "read")
def outlinks(request: ListOutlinks, access: Access) -> Outlinks:
    """List the links of a note or a folder and where each leads, or only those that are broken."""

    def found(view: View, tables: LinkTables, resolver: Resolver) -> Iterator[tuple[str, int, Outlink]]:
        heads = (
            view.index.listing("note", view.scope(request.folder), after=(request.position()[0], 0))
            if request.path is None
            else [view.find_live(view.file(request.path))]
        )
        for head in heads:
            folder = folder_of(head.file)
            leads = (_path(resolver.resolve(folder, each)) for each in tables.mentions_in(head))
            if not any(to is None or not request.broken for to in leads):
                continue
            note = ParsedNote(view.text(head))
            for link in note.links:
                if (to := _path(resolver.resolve(folder, mention_of(link)))) is None or not request.broken:
                    item = Outlink(path=head.path, line=note.line(link.start), target=link.target, to=to)
                    yield head.path, link.start, item

    def listed(view: View, tables: LinkTables, resolver: Resolver) -> Outlinks:
        items, cursor = request.page(found(view, tables, resolver))
        notice = view.unmatched(request.folder)
        if view.caller.folder and any(item.to is None for item in items):
            notice = f"Links to anything outside {view.caller.folder} are listed as broken too."
        return Outlinks(items=items, cursor=cursor, notice=notice)

    return _with_resolver(access, listed)


def _path(to: Destination) -> str | None:
    return None if to.kind in ("missing", "unseen") else to.path


class ResolveLink(Model):
    link: Annotated[str, Field(min_length=1, max_length=4096)]
    """A link as a note has it, such as [[name#Heading]] or [text](../a.md), or just the name."""
    from_: str | None = Field(default=None, alias="from")
    """The note that holds the link. Without it, the link is read from the top of the key's folder."""

    def follow(self, view: View, resolver: Resolver) -> tuple[Destination, str]:
        """Where the link leads, and its anchor."""
        holder = view.file(self.from_) if self.from_ else None
        link = _only_link(self.link.strip())
        if not link.name and holder:
            return Destination("note", view.find_live(holder).file), link.anchor
        to = resolver.resolve(folder_of(holder) if holder else view.caller.folder, mention_of(link))
        if _path(to) is None or not link.name:
            moved = to.kind == "missing" and view.whereabouts(f"{to.path}.md")
            raise NotFound(
                f"{fitted(self.link, 200)} leads to nothing.", hint=moved or "Search for the note."
            )
        return to, link.anchor


def _only_link(written: str) -> Link:
    if wiki := WIKI_LINK.fullmatch(written) or WIKI_LINK.fullmatch(f"[[{written}]]"):
        return wiki_link(wiki)
    if len(links := ParsedNote(written).links) == 1:
        return links[0]
    raise InvalidRequest(
        f"{fitted(written, 200)} is not one link to something in the workspace.",
        hint="Give [[name]], [text](path), or a name alone.",
    )


class Place(Model):
    path: str
    id: str | None
    """Null for a folder."""
    kind: Literal["note", "attachment", "folder"]
    section: str | None
    """The heading or ^block that the link names. Null if it names none, or one that the note lacks."""


@action("resolveLink", "read")
def resolve(request: ResolveLink, access: Access) -> Place:
    """Find the note, attachment or folder that a link leads to."""

    def look(view: View, tables: LinkTables, resolver: Resolver) -> Place:
        to, anchor = request.follow(view, resolver)
        if not to.is_file:
            return Place(path=to.path, id=None, kind="folder", section=None)
        head = view.find(to.file)
        part = _part(ParsedNote(view.text(head)), anchor) if anchor and head.kind == "note" else None
        return Place(path=head.path, id=head.note, kind=head.kind, section=part.name if part else None)

    return _with_resolver(access, look)


class ReadLink(Paged, ResolveLink):
    outline: bool = False
    """Give the headings in place of the content."""


@action("readLink", "read")
def read_link(request: ReadLink, access: Access) -> Note:
    """Read the note that a link leads to, or only the section or block that it names."""

    def look(view: View, tables: LinkTables, resolver: Resolver) -> Note:
        to, anchor = request.follow(view, resolver)
        if to.kind != "note":
            hint = "List what is in it." if to.kind == "folder" else "Download it from the route for files."
            raise InvalidRequest(f"The link leads to the {to.kind} {to.path}, not to a note.", hint=hint)
        head = view.find(to.file)
        note = ParsedNote(view.text(head))
        part = _part(note, anchor) if anchor else None
        if anchor and part is None:
            error = no_such_section(note, anchor, [])
            raise InvalidRequest(
                f"{head.path} has no {'block' if anchor[0] == '^' else 'heading'} {fitted(anchor, 200)}.",
                hint=f"Read {head.path} by its path, whole or with outline.",
                **error.details,
            )
        return note_reply(view, head, note.text, request, part, outline=request.outline)

    return _with_resolver(access, look)


def _part(note: ParsedNote, anchor: str) -> Part | None:
    if (span := note.anchored(anchor)) is None:
        return None
    section = None if anchor.startswith("^") else note.section_at(span[0])
    return Part(note.name_of(section) if section else anchor, *span)
