"""Corrections: remarks that say what is wrong with a note, and leave its text as it is."""

from dataclasses import replace

from notestore.change import new_id
from notestore.errors import InvalidRequest, NotFound, TooLarge
from notestore.hints import Advice
from notestore.model import Model
from notestore.operations.base_revision import head_for
from notestore.operations.models import Explained, Positive, Time, Written
from notestore.operations.operation import mutation
from notestore.times import format_time
from notestore.workspace.draft import Draft
from notestore.workspace.view import View


class Correction(Model):
    id: str
    text: str
    label: str
    prefix: str
    at: Time
    revision: int
    """The revision that it speaks of."""


def open_corrections(view: View, note: str) -> list[Correction]:
    return [
        Correction(
            id=remark.correction,
            text=view.data(remark.blob).decode(),
            label=(header := view.header(remark)).actor.label,
            prefix=header.actor.prefix,
            at=format_time(header.time),
            revision=remark.seq,
        )
        for remark in view.index.open_corrections(note)
        if remark.correction and remark.blob and remark.seq and view.sees(remark.file)
    ]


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
    """Close a correction. Closing it again adds nothing."""
    request.begin(draft)
    remarks = [remark for remark in draft.index.correction(request.id) if draft.sees(remark.file)]
    head = draft.index.head(remarks[0].note or "") if remarks else None
    if head is None or not draft.sees(head.file):
        raise NotFound("No correction has that id.", hint="Read the note to see its open corrections.")
    remark = draft.remark("correct", head, request.id) if remarks[-1].blob else remarks[-1]
    return Corrected.of(head, change_id=draft.header(remark).id, correction_id=request.id)
