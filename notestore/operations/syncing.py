"""What keeps a copy of many notes in step with few requests: what changed, many contents, many changes."""

import base64
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import islice
from typing import Annotated

from pydantic import Field, JsonValue, PrivateAttr

from notestore.change import Op, Remark, Revision
from notestore.control.fingerprints import Fingerprints
from notestore.errors import Resync, TooLarge
from notestore.index.rows import THINNED
from notestore.index.snapshot import NEWEST
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.activity import OPS, folder_scope
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.models import Explained, Positive
from notestore.operations.operation import Mutation, Outcome, query
from notestore.operations.stale_copies import knows_of_a_redaction
from notestore.operations.sync_steps import SyncStep, take_steps
from notestore.paths import is_inside
from notestore.settings import MIB
from notestore.store import Access
from notestore.workspace.draft import Draft
from notestore.workspace.sealing import digest
from notestore.workspace.view import View

INLINE_BYTES = MIB
"""A larger attachment travels in a request of its own."""
REPLY_BYTES = 8 * MIB
MOST_WANTED = 1000


class ListChanges(Model):
    folder: str | None = None
    """Only this folder, at any depth. The default is all that the key sees."""
    cursor: str | None = None
    """From the reply before. Without it, the pages start with every note and attachment that there is."""
    limit: Annotated[int, Field(ge=1, le=5000), NOT_BOOLEAN] = 1000


class SyncChange(Model):
    id: str
    op: Op
    file: str | None
    """The path, with a note's .md. Null if it is deleted, has left the folder, or is no longer kept."""
    revision: int | None
    """Null for a redaction that left the head as it was."""
    hash: str | None
    """The content's id as a git blob."""
    size: int | None
    run: str | None
    """Null in the first listing."""


class SyncLimits(Model):
    note_bytes: int
    attachment_bytes: int
    body_bytes: int
    steps: int


class SyncChanges(Model):
    items: list[SyncChange]
    cursor: str
    more: bool
    """If false, the cursor gives what changes from now on."""
    as_of: int
    """The entry that the cursor has reached. Events continue from it."""
    workspace: str
    workspace_id: str
    """Differs between two workspaces of one name."""
    folder: str
    """Empty for the whole workspace."""
    label: str
    """Of the key that asks."""
    redactions: int
    limits: SyncLimits


@query("syncChanges")
def list_changes(request: ListChanges, view: View) -> SyncChanges:
    """List every note and attachment with its hash, and from the last cursor on, each new revision."""
    folder = view.scope(request.folder)
    as_of, listed = view.index.state.entry, "note/"
    if request.cursor is not None:
        shape = r"(\d{1,16}) (\S+) (\S+) ((?:note|attachment)/[^\x00]*|)"
        entry, place, change, listed = read_cursor(request.cursor, shape)
        as_of = int(entry)
        if place != _place_mark(view, folder) or not _is_same_history(view, as_of, change):
            raise Resync(
                "The cursor is of another workspace or folder, or from before a recovery.",
                hint="Start again without it.",
            )
    if listed:
        heads = list(islice(_heads(view, folder, as_of, listed), request.limit))
        items = [_change(head, folder, None) for head in heads]
        listed = f"{heads[-1].kind}/{heads[-1].path}" if len(heads) == request.limit else ""
        more = bool(listed) or as_of != view.index.state.entry
    else:
        ids = view.index.entry_ids(folder_scope(folder), (*OPS, THINNED), after=as_of, newest_first=False)
        page = list(islice(ids, request.limit))
        entries = filter(None, map(view.index.entry, page))
        items = [
            _change(each, folder, view.header(each).run)
            for each in entries
            if isinstance(each, Revision) or (each.op == "redact" and each.note)
        ]
        more = len(page) == request.limit
        as_of = page[-1] if more else view.index.state.entry
    settings = view.settings
    return SyncChanges(
        items=items,
        cursor=make_cursor(f"{as_of} {_place_mark(view, folder)} {_change_mark(view, as_of)} {listed}"),
        more=more,
        as_of=as_of,
        workspace=view.workspace.name,
        workspace_id=view.workspace.id,
        folder=folder,
        label=view.caller.actor.label,
        redactions=view.workspace.redactions,
        limits=SyncLimits(
            note_bytes=settings.max_note_bytes,
            attachment_bytes=settings.max_attachment_bytes,
            body_bytes=min(settings.max_body_bytes, settings.max_change_bytes),
            steps=settings.max_batch_operations,
        ),
    )


def _place_mark(view: View, folder: str) -> str:
    return digest(view.workspace.secret, "sync", f"{view.workspace.entry_floor} {folder}".encode())


def _change_mark(view: View, entry: int) -> str:
    found = view.index.entry(entry)
    return digest(view.workspace.secret, "sync", view.header(found).id.encode()) if found else "none"


def _is_same_history(view: View, entry: int, mark: str) -> bool:
    """False after the data folder was put back from a plain copy, which no recovery has marked."""
    return entry <= view.index.state.entry and _change_mark(view, entry) == mark


def _heads(view: View, folder: str, as_of: int, after: str) -> Iterator[Revision]:
    """The notes, then the attachments. `after` is the kind and the path of the last one seen."""
    kind, _, path = after.partition("/")
    entry = NEWEST if as_of == view.index.state.entry else as_of
    if kind == "note":
        yield from view.index.listing("note", folder, entry=entry, after=(path, NEWEST))
        path = ""
    yield from view.index.listing("attachment", folder, entry=entry, after=(path, NEWEST))


def _change(entry: Revision | Remark, folder: str, run: str | None) -> SyncChange:
    revision = entry.seq if isinstance(entry, Revision) else None
    blob = entry.blob if revision and is_inside(entry.file or "", folder) else None
    return SyncChange(
        id=entry.note or "",
        op=entry.op,
        file=entry.file if blob else None,
        revision=revision,
        hash=blob.oid if blob else None,
        size=blob.size if blob else None,
        run=run,
    )


class Wanted(Model):
    id: str
    revision: Positive


class ReadContents(Model):
    items: Annotated[list[Wanted], Field(max_length=MOST_WANTED, fail_fast=True)]


class SyncContent(Model):
    hash: str | None = None
    """Null if there is no such revision, or it is not kept."""
    text: str | None = None
    """Of a note."""
    data: str | None = None
    """Of an attachment of up to 1 MiB, in base64."""


class SyncContents(Model):
    items: list[SyncContent]
    """In the order asked for. It ends early after 8 MiB: ask again for the rest."""


@query("syncContents")
def read_contents(request: ReadContents, view: View) -> SyncContents:
    """Get the contents of many revisions."""
    items: list[SyncContent] = []
    size = 0
    for wanted in request.items:
        found = view.index.revision(wanted.id, wanted.revision)
        if found is None or found.blob is None or not view.sees(found.file):
            items.append(SyncContent())
        elif found.kind == "attachment" and found.blob.size > INLINE_BYTES:
            items.append(SyncContent(hash=found.blob.oid))
        else:
            data = view.data(found.blob, keep=False)
            if found.kind == "note":
                items.append(SyncContent(hash=found.blob.oid, text=data.decode()))
            else:
                items.append(SyncContent(hash=found.blob.oid, data=base64.b64encode(data).decode()))
            if (size := size + len(data)) >= REPLY_BYTES:
                break
    return SyncContents(items=items)


class ApplySteps(Explained):
    steps: Annotated[list[SyncStep], Field(fail_fast=True)]
    _fingerprints: Fingerprints = PrivateAttr()


class RefusedStep(Model):
    index: int
    code: str
    message: str
    hint: str
    details: dict[str, JsonValue]


class StepsApplied(Model):
    change_id: str | None
    """Null if every step was refused."""
    refused: list[RefusedStep]


class _Screened(Mutation[ApplySteps, StepsApplied]):
    """Lends the request the fingerprints of what was redacted, which a draft does not have."""

    def submit(self, door: Access, request: ApplySteps) -> Future[Outcome[StepsApplied]]:
        request._fingerprints = Fingerprints(door.store.control)
        return super().submit(door, request)


def _apply_steps(request: ApplySteps, draft: Draft) -> StepsApplied:
    """Write, move and delete as one change, less the steps that are refused. No link is updated."""
    if len(request.steps) > (limit := draft.settings.max_batch_operations):
        message = f"There are {len(request.steps):,} steps; the limit is {limit:,}."
        raise TooLarge(message, hint="Send them in several requests.", limit=limit)
    request.begin(draft)
    redacted = request._fingerprints.of(draft.workspace) if knows_of_a_redaction(draft) else None
    refused = [
        RefusedStep(
            index=index, code=error.code, message=error.message, hint=error.hint, details=error.details
        )
        for index, error in sorted(take_steps(draft, request.steps, redacted).items())
    ]
    return StepsApplied(change_id=None if draft.is_empty else draft.change_id, refused=refused)


apply_steps = _Screened(_apply_steps, "syncApply", "write")
