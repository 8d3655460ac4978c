"""Reading a note, one of its sections, or its outline."""

from typing import Annotated, NamedTuple

from pydantic import JsonValue

from notestore.change import Revision
from notestore.index.snapshot import NEWEST
from notestore.markdown import front_matter
from notestore.markdown.front_matter import FieldsError
from notestore.model import OMITTED_IF_NONE, Model
from notestore.operations.corrections import Correction, open_corrections
from notestore.operations.freshness import Fresh
from notestore.operations.models import Instant, Paged, Tag, Time
from notestore.operations.operation import quick_query
from notestore.times import format_time
from notestore.workspace.view import View


class Read(Fresh, Paged):
    path: str
    at: Instant | None = None
    """Read what stood at this path at this time."""
    section: Tag | None = None
    """Read only this section: a heading's text, or Parent > Child."""
    outline: bool = False
    """Give the headings in place of the content."""
    run: Tag | None = None
    """For a key that may only propose: the run whose proposed text to read."""

    def shown(self, view: View) -> str:
        return view.file(self.path)


class Heading(Model):
    section: str
    """Send this as section to read or edit it."""
    level: int
    line: int
    chars: int
    """Its size, with its heading and its subsections."""


class Note(Model):
    path: str
    id: str
    revision: int
    """Send this as baseRevision to change the note."""
    content: str
    """Empty with outline."""
    section: str | None = None
    """Set if the content is only this section or block."""
    outline: list[Heading] | None = None
    fields: dict[str, JsonValue]
    """The front matter. Empty if there is none, or it is malformed."""
    fields_error: FieldsError | None = None
    """Why the front matter does not parse."""
    label: str
    prefix: str
    at: Time
    truncated: bool
    next_offset: int | None
    corrections: list[Correction]
    proposal_id: Annotated[str | None, OMITTED_IF_NONE] = None
    """Set if the content is what this key has proposed."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """With proposalId: says so in words."""


class Part(NamedTuple):
    """A section or a block of a note's text."""

    name: str
    start: int
    end: int


@quick_query("read")
def read(request: Read, view: View) -> Note:
    """Read a note, with its revision number and open corrections."""
    entry = NEWEST if request.at is None else view.entry_at(request.at)
    head = view.find_live(view.file(request.path), entry)
    text = view.text(head)
    if request.section is None:
        return note_reply(view, head, text, request, outline=request.outline)
    # The parser is large, and a command that reads a whole note never needs it.
    from notestore.markdown.note import ParsedNote
    from notestore.markdown.section_edits import find_section

    note = ParsedNote(text)
    section = find_section(note, request.section)
    part = Part(note.name_of(section), section.start, section.end)
    return note_reply(view, head, text, request, part, outline=request.outline)


def note_reply(
    view: View, head: Revision, text: str, page: Paged, part: Part | None = None, *, outline: bool
) -> Note:
    start, end = (part.start, part.end) if part else (0, len(text))
    content, next_offset = ("", None) if outline else page.cut(text[start:end])
    header, matter = view.header(head), front_matter.parse(text)
    return Note(
        path=head.path,
        id=head.note,
        revision=head.seq,
        content=content,
        section=part.name if part else None,
        outline=_outline(text, start, end) if outline else None,
        fields=matter.fields,
        fields_error=matter.error,
        label=header.actor.label,
        prefix=header.actor.prefix,
        at=format_time(header.time),
        truncated=next_offset is not None,
        next_offset=next_offset,
        corrections=open_corrections(view, head.note),
    )


def _outline(text: str, start: int, end: int) -> list[Heading]:
    from notestore.markdown.note import ParsedNote
    from notestore.markdown.sections import unique_names

    sections = ParsedNote(text).sections
    return [
        Heading(section=name, level=each.level, line=each.line, chars=each.end - each.start)
        for each, name in zip(sections, unique_names(sections), strict=True)
        if start <= each.start < end
    ]
