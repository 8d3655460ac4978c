"""Redaction: removing a text, or a whole note, from all of a workspace's history."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from notestore.change import Revision
from notestore.control.fingerprints import Fingerprints
from notestore.model import Model
from notestore.operations.models import Tag
from notestore.operations.operation import action
from notestore.operations.proposals.stored import proposals_of, under_lock
from notestore.paths import Kind, is_inside
from notestore.rewrite.proposals import redact_proposals
from notestore.rewrite.redaction_edits import NoteRemoval, Redaction, TextRedaction, would_remain
from notestore.rewrite.routine import exclusively, has_leftovers, rewrite
from notestore.rewrite.secret import Secret
from notestore.rewrite.unredactable import require_nowhere_else
from notestore.store import Access
from notestore.workspace.capacity import require_active
from notestore.workspace.draft import Draft, checked_line
from notestore.workspace.rules import Step
from notestore.workspace.view import View

MOST_NOTES = 1000

_WARNING = (
    "Clones and backups that were made earlier still hold the text. Replace the secret, clone again,"
    " and run notestore backup with --prune and your usual --keep-days."
)


class Redact(Model):
    text: Annotated[str, Field(min_length=1, max_length=100_000)] | None = None
    """Replaced with [redacted] in every revision, correction, reason and run."""
    note_id: Tag | Annotated[list[Tag], Field(min_length=1, max_length=MOST_NOTES)] | None = None
    """The note or attachment, or several, whose whole history is removed."""
    reason: str | None = None
    """Why, in a line. Required unless dryRun."""
    dry_run: bool = False
    """List where it stands, and change nothing."""

    @model_validator(mode="after")
    def _one_thing_for_a_reason(self) -> Self:
        if (self.text is None) == (self.note_id is None):
            raise ValueError("send either text or noteId")
        if self.reason is None and not self.dry_run:
            raise ValueError("reason is required, except with dryRun")
        return self


class Found(Model):
    path: str
    id: str
    kind: Kind
    revisions: list[int]
    """The seq of each revision that holds it."""
    corrections: list[str]


class Redacted(Model):
    applied: bool
    change_id: str | None
    notes: list[Found]
    changes: list[str]
    """The changes whose reason, run or author holds it."""
    proposals: list[str] = Field(default_factory=list)
    """The proposals that hold it."""
    elsewhere: bool
    """It is in none of those, but in commits that were pushed, or in what an interrupted write left."""
    warning: str
    pending_nodes: list[str] = Field(default_factory=list)
    """The nodes of a cluster whose caches may still hold it. Each removes it before it serves again."""


@action("redact", "master")
def redact(request: Redact, access: Access) -> Redacted:
    """Remove a text, or a whole note, from every revision and from the disk. This cannot be undone."""
    with exclusively(access):
        edit = access.read(lambda view: _edit_for(request, access, view))
        repository = access.workspace.repository
        line = repository.line(repository.log.head()) or []
        for _, change in repository.changes(line[1:]):
            edit.apply(change)
        found = bool(edit.revisions or edit.corrections or edit.changes)
        elsewhere = not found and edit.is_elsewhere(line)
        proposals = proposals_of(access)
        preview = Redacted(
            applied=False,
            change_id=None,
            notes=access.read(lambda view: _found(view, edit)),
            changes=list(edit.changes),
            proposals=redact_proposals(proposals, edit, None),
            elsewhere=elsewhere,
            warning=_WARNING,
        )
        if request.dry_run:
            return preview
        access.store.sweep_scratch()
        access.store.control.empty_journal()
        fingerprints = Fingerprints(access.store.control)

        def clean_proposals(draft: Draft) -> list[str]:
            if cleaned := redact_proposals(proposals, edit, draft.now):
                access.store.control.empty_journal()
            return cleaned

        if not (found or elsewhere or has_leftovers(repository)):
            # A backup or a clone may still hold what retention has removed here.
            fingerprints.add(access.record.id, edit.fingerprints())
            cleaned = access.workspace.wait(under_lock(access, clean_proposals))
            return _on_every_node(
                access, preview.model_copy(update={"applied": bool(cleaned), "proposals": cleaned})
            )

        def log(draft: Draft) -> Redacted:
            notes = _found(draft, edit)
            _log(request, draft, edit)
            # Before the switch, so that no crash leaves it redacted but free to return.
            fingerprints.add(access.record.id, edit.fingerprints())
            done = {"applied": True, "change_id": draft.change_id, "proposals": clean_proposals(draft)}
            return preview.model_copy(update=done | {"notes": notes, "changes": list(edit.changes)})

        return _on_every_node(
            access, rewrite(replace(access, caller=edit.clean_caller(access.caller)), edit, log)
        )


def _on_every_node(access: Access, reply: Redacted) -> Redacted:
    if (cluster := access.store.cluster) is None:
        return reply
    # The node that made an earlier rewrite may have died before this.
    cluster.packs.collect(access.record.id, older_than=0)
    pending = cluster.await_nodes(access.record, access.store.settings.lock_seconds)
    return reply.model_copy(update={"pending_nodes": pending})


def _edit_for(request: Redact, access: Access, view: View) -> Redaction:
    if not request.dry_run:
        checked_line(request.reason or "", "reason", view.settings.max_reason_chars)
        require_active(view.workspace)
    record, repository = view.workspace, access.workspace.repository
    if request.text is None:
        ids = [request.note_id] if isinstance(request.note_id, str) else request.note_id or []
        # One that is removed already has only the record of that left, which must stay.
        heads = [
            head for head in map(view.find_id, ids) if any(each.blob for each in view.revisions(head.note))
        ]
        return NoteRemoval(record.secret, repository, heads)
    secret = Secret(request.text)
    require_nowhere_else(secret, access.store, record)
    return TextRedaction(record.secret, repository, secret)


def _heads(view: View, edit: Redaction) -> list[Revision]:
    heads = [view.find_id(note) for note in edit.revisions.keys() | edit.corrections.keys()]
    return sorted(heads, key=lambda head: (head.path, head.note))


def _alters_head(head: Revision, edit: Redaction) -> bool:
    """Whether what the note says now is affected."""
    return not head.tombstone and (edit.thins(head) or head.seq in edit.revisions.get(head.note, ()))


def _found(view: View, edit: Redaction) -> list[Found]:
    found = []
    for head in _heads(view, edit):
        if _alters_head(head, edit) and any(is_inside(head.file, folder) for folder in view.workspace.synced):
            hint = "Remove it from that repository and sync, or remove the source. Then redact again."
            raise would_remain(f"the source that {head.path} comes from", hint, path=head.path, id=head.note)
        revisions, corrections = edit.revisions.get(head.note, ()), edit.corrections.get(head.note, ())
        found.append(
            Found(
                path=head.path,
                id=head.note,
                kind=head.kind,
                revisions=sorted(revisions),
                corrections=sorted(corrections),
            )
        )
    return found


def _log(request: Redact, draft: Draft, edit: Redaction) -> None:
    """Each changed head gets a new revision, so that a writer who holds the old text meets a conflict."""
    heads = _heads(draft, edit)
    draft.begin(edit.clean(request.reason or "")[: draft.settings.max_reason_chars])
    for head in heads:
        if edit.thins(head):
            draft.remark("redact", draft.revise(Step(head, head.file, None, replacing="redact")))
        elif _alters_head(head, edit):
            draft.revise(Step(head, head.file, head.blob, replacing="redact"))
        else:
            draft.remark("redact", head)
    if not heads:
        draft.remark("redact", None)
