"""Corrections: remarks that say what is wrong with a note, and leave its text as it is."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from notestore.change import Remark, new_id
from notestore.errors import InvalidRequest, NotFound, ReadOnly, TooLarge
from notestore.hints import Advice
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.base_revision import head_for
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.models import Explained, Positive, Time, Written
from notestore.operations.operation import mutation, query
from notestore.paths import is_inside
from notestore.times import format_time
from notestore.workspace.draft import Draft
from notestore.workspace.rules import may_write
from notestore.workspace.view import View

_OPEN = (
    "SELECT entry, note FROM remarks INDEXED BY remarks_open"
    " WHERE blob IS NOT NULL AND resolved IS NULL AND entry > ? ORDER BY entry"
)


class Correction(Model):
    id: str
    text: str
    label: str
    prefix: str
    at: Time
    revision: int
    """The revision that it speaks of."""


def open_corrections(view: View, note: str) -> list[Correction]:
    return _shown(view, view.index.open_corrections(note))


def _shown(view: View, remarks: list[Remark]) -> list[Correction]:
    return [
        Correction(
            id=remark.correction,
            text=view.data(remark.blob).decode(),
            label=(header := view.header(remark)).actor.label,
            prefix=header.actor.prefix,
            at=format_time(header.time),
            revision=remark.seq,
        )
        for remark in remarks
        if remark.correction and remark.blob and remark.seq and view.sees(remark.file)
    ]


class OpenCorrection(Correction):
    path: str


class OpenCorrections(Model):
    items: list[OpenCorrection]
    cursor: str | None


class ListCorrections(Model):
    folder: str | None = None
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] = 100
    cursor: str | None = None


@query("corrections")
def list_corrections(request: ListCorrections, view: View) -> OpenCorrections:
    """List the open corrections of notes that exist, oldest first."""
    folder, items = view.scope(request.folder), list[OpenCorrection]()
    last = int(*read_cursor(request.cursor, r"(\d{1,16})")) if request.cursor else 0
    for entry, note in view.index.connection.execute(_OPEN, (last,)).fetchall():
        head = view.index.head(note)
        if head is None or head.tombstone or not is_inside(head.file, folder):
            continue
        for found in _shown(
            view, [each for each in view.index.open_corrections(note) if each.entry == entry]
        ):
            if len(items) == request.limit:
                return OpenCorrections(items=items, cursor=make_cursor(str(last)))
            items.append(OpenCorrection(**dict(found), path=head.path))
            last = entry
    return OpenCorrections(items=items, cursor=None)


def may_resolve(view: View, file: str, maker: str) -> bool:
    """A master may even in a source's folder, where nobody may write."""
    caller = view.caller
    return (
        caller.may("master")
        or (caller.may("write") and maker == caller.actor.prefix)
        or may_write(view, file)
    )


class Correct(Explained):
    path: str
    text: str
    """What is wrong, and what is right."""
    id: str | None = None
    """The id that the note must have."""
    revision: Positive | None = None
    """The revision that you read. The default is the newest."""
    reason: str = "added a correction"


class Corrected(Written):
    correction_id: str


@mutation("correct")
def correct(request: Correct, draft: Draft) -> Corrected:
    """Attach a correction that comes with every read. The note's text and revision stay as they are."""
    request.begin(draft)
    head = draft.require_live(head_for(draft, draft.file(request.path), None, request.id))
    if not request.text.strip():
        raise InvalidRequest("text is blank.", hint="Say what is wrong with the note.", field="text")
    if len(request.text) > (limit := draft.settings.max_correction_chars):
        raise TooLarge(f"text is over {limit} characters.", hint="Shorten it, or edit the note.", limit=limit)
    if len(draft.index.open_corrections(head.note)) >= (limit := draft.settings.max_open_corrections):
        raise TooLarge(f"{head.path} has {limit} open corrections.", hint="Resolve some first.", limit=limit)
    seq = request.revision or head.seq
    if not ((read := draft.index.revision(head.note, seq)) and draft.sees(read.file)):
        raise NotFound(f"{head.path} has no revision {seq}.", hint=Advice.SEE_HISTORY())
    correction = new_id("cr")
    draft.remark("correct", replace(head, seq=seq), correction, draft.stage(request.text.encode()))
    return Corrected.of(head, change_id=draft.change_id, correction_id=correction)


class Resolve(Explained):
    id: str
    """The correction's id."""
    reason: str = "resolved a correction"


@mutation("resolve")
def resolve(request: Resolve, draft: Draft) -> Corrected:
    """Close a correction of your own, or on a note that you may write. Closing it again adds nothing."""
    request.begin(draft)
    remarks = [remark for remark in draft.index.correction(request.id) if draft.sees(remark.file)]
    head = draft.index.head(remarks[0].note or "") if remarks else None
    if head is None or not draft.sees(head.file):
        raise NotFound("No correction has that id.", hint="Read the note to see its open corrections.")
    if not may_resolve(draft, head.file, draft.header(remarks[0]).actor.prefix):
        raise ReadOnly(
            f"{head.path} is read-only for you, and the correction is someone else's.",
            hint="Leave it to whoever made it, or to someone who may change the note.",
            path=head.path,
        )
    remark = draft.remark("correct", head, request.id) if remarks[-1].blob else remarks[-1]
    return Corrected.of(head, change_id=draft.header(remark).id, correction_id=request.id)
