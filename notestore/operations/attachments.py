"""Uploading, finding and deleting attachments. Their bytes are never held whole, unless they are few."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO, Self

from pydantic import InstanceOf, PlainSerializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from notestore.change import Blob, Revision
from notestore.control.fingerprints import RESAVED_BYTES, Fingerprints
from notestore.errors import IdempotencyMismatch, NotFound
from notestore.git.pack import blob_of
from notestore.git.streaming import PIECE_BYTES, SMALL_BYTES, pack_blob, read_blob
from notestore.index.snapshot import NEWEST
from notestore.model import OMITTED_IF_NONE, Model
from notestore.operations.models import Count, Explained, Instant, Positive, Written
from notestore.operations.moving import DeleteStep
from notestore.operations.operation import Mutation, Outcome, mutation, query
from notestore.operations.stale_copies import holds_redacted, knows_of_a_redaction
from notestore.operations.writing import put
from notestore.paths import MARKDOWN, note_name, printed
from notestore.store import Access, Store
from notestore.workspace.draft import Draft
from notestore.workspace.view import View


class Spool:
    """An upload's bytes as they arrive: `write` them, `seal`, upload, and only then `close`."""

    def __init__(self, store: Store) -> None:
        self.blob = blob_of(b"")
        self._store = store
        self._held = ExitStack()
        self._bytes: BinaryIO = io.BytesIO()
        self._scratch: Path | None = None
        self._sealed: bytes | Path = b""

    def write(self, piece: bytes) -> None:
        if self._scratch is None and self._bytes.tell() + len(piece) > SMALL_BYTES:
            self._bytes.seek(0)
            piece = self._bytes.read() + piece
            self._scratch = self._held.enter_context(self._store.scratch())
            self._bytes = self._held.enter_context((self._scratch / "upload").open("w+b"))
        self._bytes.write(piece)

    def seal(self) -> None:
        """A blob's id starts from its size, so packing cannot begin before the last byte is here."""
        size = self._bytes.tell()
        self._bytes.seek(0)
        if self._scratch is None:
            self._sealed = self._bytes.read()
            self.blob = blob_of(self._sealed)
        else:
            self.blob, self._sealed = pack_blob(self.pieces(), size, self._scratch)

    def pieces(self) -> Iterator[bytes]:
        self._bytes.seek(0)
        return iter(partial(self._bytes.read, PIECE_BYTES), b"")

    def bring_into(self, draft: Draft) -> Blob:
        if isinstance(self._sealed, bytes):
            return draft.stage(self._sealed, "attachment")
        draft.check_size(self.blob.size, "attachment")
        draft.adopt(self._sealed)
        return self.blob

    def close(self) -> None:
        self._held.close()


class FileStep(Model):
    path: str
    """With its extension, such as images/harbour.png."""
    id: str | None = None
    """The id that the attachment must have."""


class Upload(Explained, FileStep):
    base_revision: Count | None = None
    """The revision that you mean to replace. Leave it out to create the attachment."""
    refuse_redacted: bool = False
    """Refuse it if it would bring back content that was redacted here, as sync does."""
    # Dumped as its id, so that an idempotency key covers the bytes.
    body: SkipJsonSchema[Annotated[InstanceOf[Spool], PlainSerializer(lambda spool: spool.blob.oid)]]


class Uploaded(Written):
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Says so when the file is Markdown, which is no note by this route."""


class _RedactedMeanwhile(Exception):
    """The bytes must be searched again."""


class _ScreenedUpload(Mutation[Upload, Uploaded]):
    """Searches the bytes before the lock is taken, since they may be many."""

    def writes(self, request: Upload) -> bool:
        return not request.refuse_redacted

    def run(self, door: Access, request: Upload) -> Outcome[Uploaded]:
        if self.writes(request):
            return super().run(door, request)
        door.caller.require(self.role)

        def plan(redactions: int, draft: Draft) -> Outcome[Uploaded]:
            if draft.workspace.redactions > redactions:
                raise _RedactedMeanwhile
            return self.plan(request, draft)

        while True:
            with suppress(_RedactedMeanwhile):
                return door.workspace.wait(door.submit(partial(plan, _screen(door, request))))


def _screen(access: Access, request: Upload) -> int:
    """Refuse what a step of a sync would be refused for. Gives how many redactions that covers."""
    record, body = access.store.workspaces.get(access.record.id), request.body
    if not (record.redactions and access.read(knows_of_a_redaction)):
        return record.redactions
    file = access.read(lambda view: view.file(request.path, "attachment"))
    before = access.read(lambda view: view.index.revision_at(file, request.base_revision or 0))
    redacted = Fingerprints(access.store.control).of(record)
    found = redacted.texts_in_pieces(body.pieces())
    if not (before and before.blob):
        found.update(redacted.texts_in(file.encode()))
    elif found:
        # What the attachment has now may stay, since someone has written it again on purpose.
        with closing(read_blob(access.workspace.repository, before.blob)) as pieces:
            found -= redacted.texts_in_pieces(pieces)
    whole = b"".join(body.pieces()) if redacted.notes and body.blob.size <= RESAVED_BYTES else b""
    if found or redacted.is_removed_blob(body.blob.oid, whole):
        raise holds_redacted()
    return record.redactions


def _upload(request: Upload, draft: Draft) -> Uploaded:
    """Create an attachment from the body's bytes, or with baseRevision replace it."""
    request.begin(draft)
    file = draft.file(request.path, "attachment")
    revision = put(draft, file, request.body.bring_into(draft), request.base_revision, request.id)
    notice = (
        f"{file} is stored as an attachment, so its text is not searched or merged."
        f" To make it a note, write its text to the note {printed(note_name(file))}."
    )
    return Uploaded.of(revision, change_id=draft.change_id, notice=notice if MARKDOWN.search(file) else None)


upload = _ScreenedUpload(_upload, "upload", "write")


class Rehearsed(Exception):
    """Takes back an upload that was tried without its bytes, and met no refusal."""


def rehearse_upload(access: Access, request: Upload) -> Future[None]:
    """Spare a caller a long upload that is bound to be refused. Ends in that refusal, or `Rehearsed`."""

    def plan(draft: Draft) -> None:
        # Whether a key that was used before is a repeat, only the bytes can tell.
        with suppress(IdempotencyMismatch):
            upload.plan(request, draft)
        raise Rehearsed

    return access.submit(plan)


def store_attachment(access: Access, pieces: Iterable[bytes], **fields: object) -> Outcome[Uploaded]:
    """Upload from a file or any other source of bytes, with Python's names for the fields of `Upload`."""
    access.caller.require(upload.role)
    spool = Spool(access.store)
    request = upload.parse(fields | {"body": spool}, python_names=True)
    try:
        for piece in pieces:
            spool.write(piece)
        spool.seal()
        return upload.run(access, request)
    finally:
        spool.close()


class Download(Model):
    path: str
    at: Instant | None = None
    """Get what stood at this path at this time."""
    seq: Positive | None = None
    """Get this revision of the attachment that is there now, else of the last one deleted there."""
    id: str | None = None
    """The attachment that is meant, where several have had this path."""

    @model_validator(mode="after")
    def _one_moment(self) -> Self:
        if self.at is not None and (self.seq, self.id) != (None, None):
            raise ValueError("at goes with neither seq nor id")
        return self


class Attachment(Model):
    path: str
    id: str
    revision: int
    blob: Blob


@query("download")
def find_attachment(request: Download, view: View) -> Attachment:
    """Get an attachment's bytes, or a range of them. Note-Revision and Note-Id say which it is."""
    revision = _meant(request, view)
    assert revision.blob
    return Attachment(path=revision.path, id=revision.note, revision=revision.seq, blob=revision.blob)


def _meant(request: Download, view: View) -> Revision:
    file = view.file(request.path, "attachment")
    entry = NEWEST if request.at is None else view.entry_at(request.at)
    head = view.find(file, entry) if request.id is None else view.find_id(request.id)
    revision = view.require_live(head) if request.seq is None else view.revision(head, request.seq)
    if file not in (head.file, revision.file):
        raise NotFound(f"That id is at {head.path}, not at {file}.", hint="Use that path, or leave out id.")
    if revision.tombstone:
        raise NotFound(f"Revision {revision.seq} of {head.path} is a deletion.", hint="Ask for another seq.")
    return view.require_kept(revision)


class DeleteFile(Explained, FileStep):
    base_revision: Positive
    """The revision that you saw."""


@mutation("deleteFile")
def delete_file(request: DeleteFile, draft: Draft) -> Written:
    """Delete an attachment. Its history stays, and restore brings it back. Deleting it again adds nothing."""
    request.begin(draft)
    step = DeleteStep(
        path=request.path, id=request.id, base_revision=request.base_revision, kind="attachment"
    )
    tombstone = step.apply(draft)
    return Written.of(tombstone, change_id=draft.header(tombstone).id)
