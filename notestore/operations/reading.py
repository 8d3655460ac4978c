"""Reading a note."""

from pydantic import JsonValue

from notestore.index.snapshot import NEWEST
from notestore.markdown import front_matter
from notestore.model import Model
from notestore.operations.corrections import Correction, open_corrections
from notestore.operations.freshness import Fresh
from notestore.operations.models import Instant, Paged, Time
from notestore.operations.operation import quick_query
from notestore.times import format_time
from notestore.workspace.view import View


class Read(Fresh, Paged):
    path: str
    at: Instant | None = None
    """Read what stood at this path at this time."""

    def shown(self, view: View) -> str:
        return view.file(self.path)


class Note(Model):
    path: str
    id: str
    revision: int
    """Send this as baseRevision to change the note."""
    content: str
    fields: dict[str, JsonValue]
    """The front matter. Empty if there is none, or it is malformed."""
    label: str
    prefix: str
    at: Time
    truncated: bool
    next_offset: int | None
    corrections: list[Correction]


@quick_query("read")
def read(request: Read, view: View) -> Note:
    """Read a note, with its revision number and open corrections."""
    entry = NEWEST if request.at is None else view.entry_at(request.at)
    head = view.find_live(view.file(request.path), entry)
    header, text = view.header(head), view.text(head)
    content, next_offset = request.cut(text)
    return Note(
        path=head.path,
        id=head.note,
        revision=head.seq,
        content=content,
        fields=front_matter.fields(text),
        label=header.actor.label,
        prefix=header.actor.prefix,
        at=format_time(header.time),
        truncated=next_offset is not None,
        next_offset=next_offset,
        corrections=open_corrections(view, head.note),
    )
