"""Looking around a workspace: one folder at a time, what is read-only, and how busy each day was."""

from itertools import islice, pairwise
from typing import Annotated, Literal

from pydantic import Field

from notestore.change import Remark, Revision
from notestore.errors import Forbidden, ReadOnly
from notestore.index import browsing
from notestore.index.snapshot import NEWEST
from notestore.model import Model
from notestore.operations.activity import OPS, as_logged, folder_scope
from notestore.operations.models import Instant, Positive, Tag, Time
from notestore.operations.operation import query
from notestore.paths import Kind, is_inside, printed
from notestore.times import format_time
from notestore.workspace.rules import Step, check_step
from notestore.workspace.view import View

MOST_IN_A_DAY = 10_000

_DAY = 86_400_000
_READMES = ("readme.md", "index.md")
_CHANGES = tuple(op for op in OPS if op != "correct")


def file_of(path: str, kind: Kind) -> str:
    """The file behind a path as replies print it."""
    return f"{path}.md" if kind == "note" and not path.endswith(".md") else path


def is_read_only(view: View, file: str) -> bool:
    """Whether a rule or a source would refuse the caller's change. A folder is given with a final slash."""
    try:
        check_step(view, Step(None, file, None))
    except (ReadOnly, Forbidden):
        return True
    return False


def holds_read_only(view: View, folder: str) -> bool:
    """Whether moving or deleting a folder would be refused, for itself or for something in it."""
    named = (*view.workspace.settings.read_only_paths, *view.workspace.synced)
    return is_read_only(view, f"{folder}/") or any(
        is_read_only(view, f"{path}/") and exists(view, path) for path in named if is_inside(path, folder)
    )


def exists(view: View, path: str) -> bool:
    """Whether a path names a note, an attachment or a folder."""
    heads = (view.index.at_file(file) for file in (path, f"{path}.md"))
    return view.index.has_folder(path) or any(head and not head.tombstone for head in heads)


class Children(Model):
    folder: str | None = None
    after: str = ""
    """The `after` of the page before: a name in the folder, which tells nothing of the folders above."""
    limit: Annotated[Positive, Field(le=1000)] = 500
    details: bool = True
    """Say who last changed each, when and why."""


class LastChange(Model):
    label: str
    at: Time
    reason: str


class Item(Model):
    path: str
    kind: Kind | Literal["folder"]
    id: str | None
    last: LastChange | None


class Contents(Model):
    folder: str
    items: list[Item]
    after: str | None
    readme: str | None
    """On the first page, the note that introduces the folder."""


@query("children")
def children(request: Children, view: View) -> Contents:
    """List what is directly in a folder. Folders come first."""
    folder = view.scope(request.folder)
    prefix = folder_scope(folder)
    found = browsing.children(view.index, folder, request.after and prefix + request.after)
    page = list(islice(found, request.limit))
    # A note and an attachment can share a path, and the next page starts after both.
    following = next(found, None)
    if following and following.path == page[-1].path:
        page.append(following)
        following = next(found, None)
    items = [_item(view, child, request.details) for child in page]
    items.sort(key=lambda item: (item.kind != "folder", item.path.casefold()))
    after = page[-1].path[len(prefix) :] if following else None
    return Contents(
        folder=folder, items=items, after=after, readme=None if request.after else _readme(view, prefix)
    )


def _readme(view: View, prefix: str) -> str | None:
    found = (file for name in _READMES for _, file in view.index.files_named_like(prefix + name))
    return next((printed(file) for file in found if file.startswith(prefix)), None)


def _item(view: View, child: browsing.Child, details: bool) -> Item:
    if head := child.note and view.index.head(child.note):
        return Item(
            path=child.path, kind=head.kind, id=head.note, last=_last(view, head) if details else None
        )
    newest = view.index.entry(next(view.index.entry_ids(child.path, _CHANGES), 0)) if details else None
    return Item(path=child.path[:-1], kind="folder", id=None, last=_last(view, newest) if newest else None)


def _last(view: View, entry: Revision | Remark) -> LastChange:
    header = view.header(entry)
    return LastChange(label=header.actor.label, at=format_time(header.time), reason=header.reason)


class PerDay(Model):
    folder: str | None = None
    prefix: Tag | None = None
    run: Tag | None = None
    until: Instant | None = None
    """Exclusive. The default is now."""
    days: Annotated[Positive, Field(le=366)] = 60


class Day(Model):
    start: Time
    end: Time
    entries: int
    """Counted up to 10,000."""


class Days(Model):
    items: list[Day]


@query("perDay")
def per_day(request: PerDay, view: View) -> Days:
    """Count the entries of each UTC day, oldest first. If none is recent, the days end at the newest."""
    scope, run = folder_scope(view.scope(request.folder)), as_logged(request.run)
    last = max(min(view.now, NEWEST if request.until is None else request.until - 1), 0) // _DAY
    newest = view.index.entry(next(view.index.entry_ids(scope, OPS, prefix=request.prefix, run=run), 0))
    if newest and (day := view.header(newest).time // _DAY) <= last - request.days:
        last = day
    midnights = [day * _DAY for day in range(last + 1 - request.days, last + 2)]
    firsts = [view.index.entry_at(midnight - 1) + 1 for midnight in midnights]
    return Days(
        items=[
            Day(
                start=format_time(start),
                end=format_time(end),
                entries=browsing.count_entries(
                    view.index, scope, OPS, range(*ids), prefix=request.prefix, run=run, most=MOST_IN_A_DAY
                ),
            )
            for (start, end), ids in zip(pairwise(midnights), pairwise(firsts), strict=True)
        ]
    )
