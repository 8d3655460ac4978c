"""Moving, deleting, uploading and correcting. A refused form comes back with what was typed."""

from functools import partial
from typing import BinaryIO

from starlette.responses import Response

from notestore.errors import Conflict, Exists, Guardrail, InvalidRequest, NotestoreError
from notestore.git.streaming import PIECE_BYTES
from notestore.imports.content import load, too_large
from notestore.imports.entries import Entry, note_name
from notestore.operations.attachments import store_attachment
from notestore.operations.browsing import children
from notestore.operations.corrections import correct, resolve
from notestore.operations.models import Written
from notestore.operations.moving import delete, delete_folder, move
from notestore.operations.timeline import locate
from notestore.operations.writing import write
from notestore.paths import kind_of
from notestore_api.web.addresses import parent_of
from notestore_api.web.hints import for_page
from notestore_api.web.visit import Visit, page

_REPLACE = "To put this file in its place, tick the box below."


def _form(template: str, visit: Visit, error: NotestoreError | None = None, **values: object) -> Response:
    """The form for the note or attachment `id` as that is now, or else for `folder`."""
    if isinstance(error, Conflict):
        hint = "Look at its history. If you still mean it, send this again."
        error = Conflict("It changed after you opened this page, so nothing was done.", hint=hint)
    of = locate(visit.access, id=visit["id"]) if visit["id"] else None
    return visit.page(
        template, error, of=of, path=of.head.path if of else visit["folder"] or visit.to.top, **values
    )


def _subject(visit: Visit) -> dict[str, object]:
    return {"reason": visit["reason"]} | visit.given("folder", "path", "id", "kind", "base_revision")


def _move_form(visit: Visit, error: NotestoreError | None = None) -> Response:
    if not isinstance(error, Guardrail):
        return _form("move", visit, error, lifts_rules=bool(visit["force"]), warnings=[])
    hint = "Add the new path to the read-only rules first, or tick the box below."
    warnings = error.details.get("warnings", [])
    return _form("move", visit, Guardrail(error.message, hint=hint), lifts_rules=True, warnings=warnings)


def _move(visit: Visit) -> Response:
    to, options = visit["to"].strip(), visit.given("force", "update_links", "idempotency_key")
    try:
        moved = move(visit.access, to=to, **_subject(visit), **options)
    except NotestoreError as error:
        return _move_form(visit, error)
    if isinstance(moved, Written):
        path = moved.path
        target = f"/history/{moved.id}" if visit["kind"] == "attachment" else visit.to.note(path)
    else:
        target = visit.to.folder(path := to.rstrip("/"))
    if moved.relinked or moved.broken or moved.warnings:
        return visit.page("moved", moved=moved, path=path, target=target)
    return visit.redirect(target, "moved", moved.change_id)


def _delete(visit: Visit) -> Response:
    try:
        deleted = (delete_folder if visit["folder"] else delete)(visit.access, **_subject(visit))
    except NotestoreError as error:
        return _form("delete", visit, error)
    folder = parent_of(visit["folder"] or visit["path"])
    while visit.to.holds(folder) and not children(visit.access, folder=folder, limit=1, details=False).items:
        folder = parent_of(folder)
    return visit.redirect(visit.to.folder(folder), "deleted", deleted.change_id)


def _correct(visit: Visit) -> Response:
    try:
        text = visit["text"].replace("\r\n", "\n")
        # The note may have been moved since the form was opened.
        path = locate(visit.access, id=visit["id"]).head.path if visit["id"] else visit["path"]
        corrected = correct(visit.access, path=path, text=text, **visit.given("id", "revision"))
    except NotestoreError as error:
        return _form("correct", visit, error)
    return visit.redirect(visit.to.note(corrected.path), "corrected")


def _resolve(visit: Visit) -> Response:
    return visit.redirect(visit.to.note(resolve(visit.access, id=visit["correction"]).path), "resolved")


def _upload(visit: Visit) -> Response:
    """Each file is a change of its own, and one that is refused does not stop the rest."""
    folder = visit["folder"].strip().strip("/") or visit.to.top
    if not visit.uploads:
        return _form("upload", visit, InvalidRequest("No file was chosen.", hint="Choose one or more."))
    stored: list[Written] = []
    refused: list[tuple[str, NotestoreError]] = []
    for name, file in visit.uploads:
        try:
            stored.append(_store(visit, note_name(f"{folder}/{name}" if folder else name), file))
        except Exists as error:
            replaceable = "head" in error.details
            refused.append((name, Exists(error.message, hint=_REPLACE) if replaceable else error))
        except NotestoreError as error:
            refused.append((name, error))
    if refused or any(note_name(name) != name for name, _ in visit.uploads):
        worded = [(name, for_page(why)) for name, why in refused]
        return visit.page(
            "upload", refused[0][1] if refused else None, path=folder, stored=stored, refused=worded
        )
    change = stored[0].change_id if len(stored) == 1 else None
    return visit.redirect(visit.to.folder(folder), "uploaded", change)


def _store(visit: Visit, path: str, file: BinaryIO) -> Written:
    def put(base: int | None) -> Written:
        file.seek(0)
        fields = {"path": path, "reason": visit["reason"], "base_revision": base}
        if kind_of(path) == "note":
            return write(visit.access, content=_note_text(visit, path, file), **fields)
        return store_attachment(visit.access, iter(partial(file.read, PIECE_BYTES), b""), **fields).reply

    try:
        return put(None)
    except Exists as error:
        if not (visit["replace"] and (head := error.details.get("head"))):
            raise
        return put(head["revision"])


def _note_text(visit: Visit, path: str, file: BinaryIO) -> str:
    """Decode a file as an import does."""

    def read(limit: int) -> bytes:
        if len(data := file.read(limit + 1)) > limit:
            raise too_large(limit)
        return data

    try:
        held = load(path, Entry(path, "file", read), None, visit.access.store.settings).held
    except InvalidRequest as error:
        raise InvalidRequest(
            error.message, hint="Save it as UTF-8, or use notestore import --encoding."
        ) from None
    assert isinstance(held, bytes)
    return held.decode()


ROUTES = [
    page("/move", _move_form, _move, role="write"),
    page("/delete", partial(_form, "delete"), _delete, role="write"),
    page("/correct", partial(_form, "correct"), _correct, role="write"),
    page("/resolve", post=_resolve, role="write"),
    page("/upload", partial(_form, "upload"), _upload, role="write", files=True),
]
