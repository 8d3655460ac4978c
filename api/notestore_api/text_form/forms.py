"""The lines of each reply. In a row, the value that may hold spaces comes last.

What else is known of a row follows it, on lines of its own.
"""

from collections.abc import Iterator
from functools import singledispatch

from pydantic import BaseModel

from notestore.operations.activity import Entries, EntryWithSnapshot
from notestore.operations.entries import Entry
from notestore.operations.history import Blame, Diff, OldRevision, Revisions
from notestore.operations.links import Backlinks, Outlinks
from notestore.operations.listing import Listed, Listing, Tags
from notestore.operations.models import Changed, Written
from notestore.operations.move_effects import MoveEffects
from notestore.operations.proposals.showing import Proposal, ProposalList
from notestore.operations.reading import Note
from notestore.operations.rollback.models import Conflicting, RolledBack, Unrestorable
from notestore.operations.search import Matches
from notestore.operations.trash import RestoredFolder, Trashed
from notestore_api.text_form.framing import Body, Row, as_json, as_text, field_lines, pick
from notestore_api.text_form.left_out import rest
from notestore_api.text_form.proposals import proposal_lines, summaries_lines


@singledispatch
def lines(reply: BaseModel) -> Iterator[str]:
    return field_lines(reply.model_dump(exclude_none=True))


lines.register(ProposalList, summaries_lines)
lines.register(Proposal, proposal_lines)


def _effects(reply: BaseModel) -> Iterator[str]:
    if isinstance(reply, MoveEffects):
        # However many rows are cut, the counts are seen.
        if reply.relinked or reply.broken:
            yield f"links relinked {len(reply.relinked)} broken {len(reply.broken)}"
        yield from map(Row, [*pick(reply, "broken"), *pick(reply, "relinked")])


@lines.register
def _written(reply: Written) -> Iterator[str]:
    yield from pick(reply, "path", "revision", "tombstone")
    yield from rest(reply, "path", "revision", "tombstone", "relinked", "broken")
    yield from _effects(reply)


@lines.register
def _changed(reply: Changed) -> Iterator[str]:
    yield from rest(reply, "notes", "relinked", "broken", "unrestorable")
    if not reply.notes:
        yield "notes 0"
    if isinstance(reply, RestoredFolder):
        yield from _unrestorable(reply.unrestorable)
    yield from _effects(reply)
    for note in reply.notes:
        state = "tombstone" if note.tombstone else note.kind
        yield Row(f"{state} {note.id} rev {note.revision} path {note.path}")
        # No Rows, since a reply that is cut short must still have them.
        for line in rest(note, "tombstone", "id", "revision", "path"):
            yield f"about {as_json(note.path)} {line}"


def listed_fields(item: Listed) -> Iterator[str]:
    if item.fields is not None:
        yield f"fields {as_json(item.fields)}"
    yield from rest(item, "id", "revision", "size", "at", "path", "fields")


def after_items(reply: Listing) -> Iterator[str]:
    yield from (f"folder notes {each.notes} path {each.path}" for each in reply.folders or ())
    yield from pick(reply, "as_of")
    yield from rest(reply, "items", "folders", "as_of")


@lines.register
def _listing(reply: Listing) -> Iterator[str]:
    for item in reply.items:
        yield f"item {item.id} rev {item.revision} size {as_text(item.size)} at {item.at} path {item.path}"
        yield from listed_fields(item)
    yield from after_items(reply)


@lines.register
def _tags(reply: Tags) -> Iterator[str]:
    yield f"tags {len(reply.items)}"
    yield from (Row(f"tag count {each.count} name {each.tag}") for each in reply.items)
    yield from rest(reply, "items")


@lines.register
def _matches(reply: Matches) -> Iterator[str]:
    yield f"matches {len(reply.items)}"
    yield from rest(reply, "items")
    for item in reply.items:
        yield f"item {item.id} rev {item.revision} path {item.path}"
        yield f"snippet {item.snippet}"
        yield from rest(item, "id", "revision", "path", "snippet", "complete", "removed_by")
        if not item.complete:
            yield "complete false"
        if by := item.removed_by:
            yield f"removedBy change {by.change_id} by {as_json(by.label)} at {by.at} {by.reason}"


@lines.register
def _backlinks(reply: Backlinks) -> Iterator[str]:
    yield f"links {len(reply.items)}"
    for item in reply.items:
        yield f"item {item.id} rev {item.revision} line {item.line} path {item.path}"
        yield from rest(item, "id", "revision", "line", "path")
    yield from rest(reply, "items")


@lines.register
def _outlinks(reply: Outlinks) -> Iterator[str]:
    yield f"links {len(reply.items)}"
    for item in reply.items:
        link = f"line {item.line} in {as_json(item.path)} target {as_json(item.target)}"
        yield f"broken {link}" if item.to is None else f"link {link} to {item.to}"
    yield from rest(reply, "items")


@lines.register
def _trashed(reply: Trashed) -> Iterator[str]:
    yield f"deleted {len(reply.items)}"
    for item in reply.items:
        yield f"{item.kind} {item.id} rev {item.revision} lastSeq {as_text(item.last_seq)} path {item.path}"
        yield f"deletedBy change {item.change_id} by {as_json(item.label)} at {item.at} {item.reason}"
    yield from rest(reply, "items")


@lines.register
def _note(reply: Note) -> Iterator[str]:
    first = ("path", "id", "revision", "label", "prefix", "at", "truncated", "next_offset")
    yield from pick(reply, *first)
    yield from rest(reply, *first, "corrections", "outline", "content")
    for each in reply.corrections:
        author = f"{each.label} ({each.prefix})"
        yield f"correction {each.id} of rev {each.revision} by {author} at {each.at} {each.text}"
    if reply.outline is not None:
        yield f"headings {len(reply.outline)}"
        for head in reply.outline:
            yield Row(
                f"heading level {head.level} line {head.line} chars {head.chars} section {head.section}"
            )
        if reply.fields:
            yield Row(f"fields {as_json(reply.fields)}")
    if reply.content or reply.outline is None:
        yield Body(reply.content)


@lines.register
def _revisions(reply: Revisions) -> Iterator[str]:
    yield from pick(reply, "path", "id")
    for row in reply.revisions:
        yield f"rev {row.seq} by {row.label} ({row.prefix}) at {row.at} {row.reason}"
        yield from rest(row, "seq", "label", "prefix", "at", "reason", "tombstone")
    if tombstones := [str(row.seq) for row in reply.revisions if row.tombstone]:
        yield f"tombstones {' '.join(tombstones)}"
    yield from rest(reply, "path", "id", "revisions")


@lines.register
def _old_revision(reply: OldRevision) -> Iterator[str]:
    yield from rest(reply, "content")
    yield Body(reply.content)


@lines.register
def _diff(reply: Diff) -> Iterator[str]:
    yield from rest(reply, "diff")
    yield Body(reply.diff)


@lines.register
def _blame(reply: Blame) -> Iterator[str]:
    yield from rest(reply, "spans")
    for span in reply.spans:
        extent = f"{span.start}-{span.start + span.lines - 1}"
        yield Row(f"lines {extent} rev {span.seq} by {span.label} at {span.at} {span.reason}")
        if span.thinned:
            yield Row(f"thinned {extent} These may be older, and by someone else: that history is removed.")


def _entry_rows(entry: Entry) -> Iterator[str]:
    yield (
        f"entry {entry.id} {entry.op} {as_json(entry.path)} rev {as_text(entry.revision)}"
        f" by {as_json(entry.actor.name)} ({entry.actor.id}) at {entry.created_at}"
        f" change {entry.change_id} run {as_json(entry.run)} {entry.reason}"
    )
    if entry.lines:
        yield f"lines added {entry.lines.added} removed {entry.lines.removed}"
    yield from after_entry(entry)


def after_entry(entry: Entry) -> Iterator[str]:
    in_row = ("id", "op", "path", "revision", "actor", "created_at", "change_id", "run", "reason")
    return rest(entry, *in_row, "lines", "before")


@lines.register
def _entries(reply: Entries) -> Iterator[str]:
    for entry in reply.items:
        yield from _entry_rows(entry)
    yield from rest(reply, "items")


@lines.register
def _entry(reply: EntryWithSnapshot) -> Iterator[str]:
    yield from _entry_rows(reply)
    yield from pick(reply, "kind", "note_id", "actor", "has_snapshot", "context")
    yield from map(Row, pick(reply, "diff"))
    if before := reply.before:
        yield from (f"before.{line}" for line in rest(before, "content"))
        if before.content is not None:
            yield Body(before.content)


def _unrestorable(notes: list[Unrestorable]) -> Iterator[str]:
    return (Row(f"unrestorable {note.id} {note.reason} path {note.path}") for note in notes)


def _conflict(conflict: Conflicting) -> Iterator[str]:
    yield f"conflict {conflict.id} {conflict.reason} path {conflict.path}"
    if conflict.choices:
        yield f"choices {' '.join(conflict.choices)}"
    if other := conflict.in_the_way:
        yield f"inTheWay {other.id} path {other.path}"
    for edit in conflict.later_edits:
        author = f"{as_json(edit.label)} ({edit.prefix})"
        yield (
            f"laterEdit {edit.id} rev {edit.revision} by {author} at {edit.at}"
            f" change {edit.change_id} {edit.reason}"
        )
    yield from field_lines({"hunk": [hunk.model_dump() for hunk in conflict.hunks]})
    yield from rest(conflict, "id", "reason", "path", "choices", "in_the_way", "later_edits", "hunks")


@lines.register
def _rolled_back(reply: RolledBack) -> Iterator[str]:
    plan = reply.plan
    yield from rest(reply, "plan", "broken_links")
    yield from pick(plan, "revision", "digest", "selected")
    lists = ("notes", "conflicts", "unrestorable", "already_undone", "guardrails")
    yield from rest(plan, "revision", "digest", "selected", *lists)
    problems = f"conflicts {len(plan.conflicts)} unrestorable {len(plan.unrestorable)}"
    yield f"total notes {len(plan.notes)} {problems}"
    yield from (f"guardrail {each.rule} {each.count} over {each.limit}" for each in plan.guardrails)
    # What needs a decision comes first, so that it is on the first page.
    for conflict in plan.conflicts:
        yield from map(Row, _conflict(conflict))
    yield from _unrestorable(plan.unrestorable)
    for link in reply.broken_links or ():
        yield Row(f"brokenLink to {as_json(link.to)} path {link.path}")
    for note in plan.notes:
        yield Row(f"{note.action} {note.id} path {note.path}")
        yield from map(Row, rest(note, "action", "id", "path", "diff"))
    for done in plan.already_undone:
        yield Row(f"alreadyUndone {done.id} change {done.change_id} path {done.path}")
    if diff := "".join(note.diff or "" for note in plan.notes):
        yield Body(diff)
