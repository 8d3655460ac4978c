"""Describing the plans for single notes as the `Plan` of a reply."""

import hashlib
import json
from collections.abc import Iterator

from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.operations.rollback.models import (
    About,
    AlreadyUndone,
    Conflicting,
    Exceeded,
    LaterEdit,
    Plan,
    Planned,
    Unrestorable,
)
from notestore.operations.rollback.note_plan import NotePlan
from notestore.paths import printed
from notestore.text.diff import unified_diff
from notestore.times import format_time
from notestore.workspace.view import View

MOST_DELETED = 20
MOST_TOUCHED = 200

_DIFFED_BYTES = 16_000_000
_DIFF_CHARS = 500_000
_LATER_EDITS_SHOWN = 20


def report(
    view: View, revision: int, notes: list[NotePlan], acting: list[NotePlan], overwritable: set[NotePlan]
) -> Plan:
    """`acting` are those of `notes` that will be carried out, and `overwritable` those that could be."""
    changes = view.index.change_ids([entry for note in notes for entry in note.selected])
    widths = [
        Exceeded(rule="deletes", count=sum(note.blob is None for note in acting), limit=MOST_DELETED),
        Exceeded(rule="touches", count=len(acting), limit=MOST_TOUCHED),
    ]
    plan = Plan(
        revision=revision,
        digest="",
        selected=len(set(changes.values())),
        notes=list(_planned(view, acting)),
        conflicts=[
            _conflicting(view, note, note in overwritable)
            for note in notes
            if note.conflict and not note.skipped
        ],
        unrestorable=[unrestorable(view, note) for note in notes if note.skipped],
        already_undone=[each for note in notes for each in _already_undone(view, note, changes)],
        guardrails=[width for width in widths if width.count > width.limit],
    )
    # With the contents' ids, since a plan may leave diffs out.
    effect = json.dumps([plan.model_dump(), [(note.head.blob, note.blob) for note in acting]])
    return plan.model_copy(update={"digest": hashlib.sha256(effect.encode()).hexdigest()[:16]})


def known_path(view: View, head: Revision) -> str:
    """Where a note is, or where the caller last saw it."""
    if view.sees(head.file):
        return head.path
    return next(each.path for each in view.index.revisions(head.note) if view.sees(each.file))


def unrestorable(view: View, note: NotePlan) -> Unrestorable:
    return Unrestorable.model_validate(_about(view, note.head) | {"reason": note.skipped})


def _about(view: View, head: Revision) -> dict[str, object]:
    return {"path": known_path(view, head), "id": head.note, "kind": head.kind}


def _conflicting(view: View, note: NotePlan, overwritable: bool) -> Conflicting:
    later, in_the_way = note.later_edits, None
    if note.in_the_way and view.sees(note.in_the_way.file):
        in_the_way = About.model_validate(_about(view, note.in_the_way))
        revisions = view.index.revisions(note.in_the_way.note)
        later = later | {next(each for each in revisions if each.op == "add" or each.origin)}
    shown = sorted(
        (each for each in later if view.sees(each.file) and not each.thinned), key=lambda each: -each.entry
    )
    return Conflicting.model_validate(
        _about(view, note.head)
        | {
            "reason": note.conflict,
            "hunks": note.hunks,
            "later_edits": [_later_edit(view, each) for each in shown[:_LATER_EDITS_SHOWN]],
            "in_the_way": in_the_way,
            "choices": ["skip", "overwrite"] if overwritable else ["skip"],
        }
    )


def _later_edit(view: View, revision: Revision) -> LaterEdit:
    header = view.header(revision)
    return LaterEdit(
        change_id=header.id,
        id=revision.note,
        revision=revision.seq,
        label=header.actor.label,
        prefix=header.actor.prefix,
        at=format_time(header.time),
        reason=header.reason,
    )


def _already_undone(view: View, note: NotePlan, changes: dict[int, str]) -> Iterator[AlreadyUndone]:
    gone = set(note.taken_back if note.action or note.conflict or note.skipped else note.selected)
    left = {changes[entry] for entry in note.selected if entry not in gone}
    about = _about(view, note.head) if gone else {}
    for change in dict.fromkeys(changes[entry] for entry in sorted(gone)):
        if change not in left:
            yield AlreadyUndone.model_validate(about | {"change_id": change})


def _planned(view: View, acting: list[NotePlan]) -> Iterator[Planned]:
    read = diff_chars = 0
    for note in acting:
        head, diff = note.head, None
        if head.kind == "note" and read < _DIFFED_BYTES and diff_chars < _DIFF_CHARS:
            diff = _diff(view, note)
            read += sum(blob.size for blob in (head.blob, note.blob) if blob)
            diff_chars += len(diff or "")
        yield Planned.model_validate(
            _about(view, head)
            | {
                "path": printed(note.step.file),
                "action": note.action,
                "diff": diff if diff_chars < _DIFF_CHARS else None,
                "moved_from": head.path if note.step.op == "move" else None,
                "open_corrections": None
                if note.blob
                else len(view.index.open_corrections(head.note)) or None,
            }
        )


def _diff(view: View, note: NotePlan) -> str | None:
    try:
        return unified_diff(
            None if note.head.tombstone else view.text(note.head),
            view.data(note.blob).decode() if note.blob else None,
            old_file=note.head.file,
            new_file=note.step.file,
            max_cells=view.settings.max_diff_cells,
        )
    except TooLarge:
        return None
