"""Writing a note. Whatever goes wrong, the typed text comes back in the form."""

import re
from contextlib import suppress
from functools import partial
from mimetypes import guess_type
from os.path import splitext
from secrets import token_hex
from typing import Any, NamedTuple
from unicodedata import normalize

from starlette.responses import JSONResponse, Response

from notestore.errors import (
    Conflict,
    InvalidPath,
    InvalidRequest,
    NotestoreError,
    NotFound,
    ReadOnly,
    Thinned,
    TooLarge,
)
from notestore.git.streaming import PIECE_BYTES
from notestore.operations.attachments import store_attachment
from notestore.operations.link_completion import complete_link
from notestore.operations.reading import read
from notestore.operations.stale_copies import without_redacted
from notestore.operations.timeline import Moment, locate
from notestore.operations.writing import write
from notestore.text.merge import MergeConflict, merge
from notestore.workspace.rules import Step, check_step
from notestore_api.web import diffs
from notestore_api.web.addresses import parent_of
from notestore_api.web.merge_choices import choices, chosen_sides
from notestore_api.web.pages.browsing import text_of
from notestore_api.web.textarea import as_shown, as_stored
from notestore_api.web.visit import Visit, page


class Form(NamedTuple):
    path: str
    content: str = ""
    id: str = ""
    """Empty for a new note."""
    base: int = 0
    started: int = 0
    """After a conflict, the revision that the typed text still comes from."""
    lost: str = ""
    """For a new note, the id/seq of the revision that was being edited when its note went."""


def _editor(visit: Visit, form: Form, error: NotestoreError | None = None, **more: object) -> Response:
    blank = {"head": None, "table": None, "merged": False, "newer": None, "choices": (), "conflicts": 0}
    return visit.page("edit", error, form=form._replace(content=as_shown(form.content)), **blank | more)


def _new(visit: Visit) -> Response:
    folder = visit["folder"] or visit.to.top
    path = visit["path"] or (folder and f"{folder}/")
    if visit.read_only(folder, "folder") if not visit["path"] else visit.read_only(path):
        raise ReadOnly(f"{visit['path'] or folder} is read-only.", hint="Write the note somewhere else.")
    return _editor(visit, Form(path))


def _edit(visit: Visit) -> Response:
    """Its address names the revision.

    A browser that comes back to the page loads it afresh, and puts the typed text back in. Paired with
    a newer revision, that text would be saved over someone's edit with no conflict.
    """
    if not visit["id"]:
        note = read(visit.access, path=visit["path"])
        return visit.redirect(visit.here(id=note.id, base=note.revision))
    of = locate(visit.access, id=visit["id"], seq=visit.number("base", 0) or None)
    text = text_of(visit, of.id, of.moment.seq)
    diffs.require_few_lines(as_shown(text))
    # Better to hear that it is read-only before typing than after.
    visit.access.read(lambda view: check_step(view, Step(head := view.find_id(of.id), head.file, head.blob)))
    newer = of.head if of.head.seq != of.moment.seq else None
    return _editor(visit, Form(of.moment.path, text, of.id, of.moment.seq), newer=newer)


def _sent(visit: Visit) -> Form:
    base, started = visit.number("base", 0), visit.number("started", 0)
    path = visit["path"] if visit["id"] else "/".join(name.strip() for name in visit["path"].split("/"))
    return Form(path, visit["content"], visit["id"], base, started, visit["lost"])


def _text(visit: Visit, form: Form, original: str) -> str:
    diffs.require_few_lines(as_shown(original), as_shown(form.content))
    return as_stored(original, form.content, visit.access.store.settings.max_diff_cells)


def _original(visit: Visit, form: Form) -> str:
    if not form.id:
        note, _, seq = form.lost.partition("/")
        with suppress(NotFound, Thinned):
            return text_of(visit, note, int(seq)) if re.fullmatch("[0-9]{1,15}", seq) else ""
        return ""
    try:
        return text_of(visit, form.id, form.base)
    except (NotFound, Thinned):
        raise Conflict("The revision that you edited is gone.", hint="") from None


def _save(visit: Visit) -> Response:
    form = _sent(visit)
    try:
        try:
            response = _merge(visit, form) if visit["merge"] else _write(visit, form)
        except Conflict:
            response = _conflict(visit, form)
    except NotestoreError as error:
        return _editor(visit, form, error)
    if visit["by_script"] and response.status_code == 303:
        # A script cannot read a redirect, and following it would use up the next page's notice.
        response.status_code = 200
    return response


def _write(visit: Visit, form: Form) -> Response:
    if not form.path.rpartition("/")[2]:
        raise InvalidPath("The note has no name.", hint="Type one at the end of the path.")
    original = _original(visit, form)
    if (text := _text(visit, form, original)) == original and form.id:
        return visit.redirect(visit.to.note(form.path), "unchanged")
    where = {"path": form.path, "id": form.id or None, "base_revision": form.base}
    written = write(visit.access, content=text, reason=visit["reason"], **where)
    return visit.redirect(visit.to.note(written.path), "saved", written.change_id)


def _conflict(visit: Visit, form: Form) -> Response:
    if (head := _live_head(visit, form.id)) is None:
        hint = "Your text is below. Save it as a new note, or restore the old one from the trash first."
        error = Conflict("The note was deleted or moved away while you were editing.", hint=hint)
        return _editor(visit, Form(form.path, form.content, lost=f"{form.id}/{form.base}"), error)
    current, typed = text_of(visit, form.id, head.seq), form.content
    form = form._replace(content=without_redacted(visit.access, form.id, form.started or form.base, typed))
    if (text := _text(visit, form, current)) == current:
        return visit.redirect(visit.to.note(head.path), "unchanged")
    message = "The note changed while you were editing, so nothing was saved."
    if form.content != typed:
        message += " Text was redacted from it, and has been taken out of yours too."
    error = Conflict(message, hint="")
    form = Form(head.path, form.content, form.id, head.seq, form.started or form.base)
    conflicts: list[MergeConflict] = []
    with suppress(NotFound, Thinned):
        conflicts = merge(*_versions(visit, form)).conflicts
    return _editor(
        visit, form, error, head=head, table=_table(visit, current, text), **_shown(visit, form, conflicts)
    )


def _live_head(visit: Visit, note: str) -> Moment | None:
    with suppress(NotFound):
        if not (head := locate(visit.access, id=note).head).tombstone:
            return head
    return None


def _versions(visit: Visit, form: Form) -> tuple[str, str, str]:
    """What the writer started with, what they typed, and what the others have made of it."""
    started, current = text_of(visit, form.id, form.started), _original(visit, form)
    diffs.require_few_lines(current)
    return started, _text(visit, form, started), current


def _shown(visit: Visit, form: Form, conflicts: list[MergeConflict]) -> dict[str, Any]:
    since = range(form.started, form.base + 1)
    return {"choices": choices(visit, form.id, since, conflicts), "conflicts": len(conflicts)}


def _merge(visit: Visit, form: Form) -> Response:
    """Bring the others' edits into the typed text, for the writer to look at. Nothing is saved."""
    versions = _versions(visit, form)
    merged = merge(*versions)
    if (sides := chosen_sides(visit, merged.conflicts)) is None:
        error = Conflict("Choose which words to keep in each place that you both changed.", hint="")
        head = locate(visit.access, id=form.id, seq=form.base).moment
        return _editor(visit, form, error, head=head, **_shown(visit, form, merged.conflicts))
    text = merge(*versions, prefer=sides).text if "theirs" in sides else merged.text
    doubts = _shown(visit, form, [each for each in merged.conflicts if not each.has_choice])
    form = form._replace(content=text, started=0)
    return _editor(visit, form, table=_table(visit, versions[2], text), merged=True, **doubts)


def _table(visit: Visit, old: str, new: str) -> diffs.Table | None:
    with suppress(TooLarge):
        return diffs.compare(old, new, visit.access.store.settings.max_diff_cells)
    return None


def _preview(visit: Visit) -> Response:
    form = _sent(visit)
    visit.access.read(lambda view: view.check_size(len(as_shown(form.content).encode()), "note"))
    original = _original(visit, form)
    text = _text(visit, form, original)
    return visit.page(
        "preview", document=visit.document(text, form.path), table=_table(visit, original, text)
    )


def _links(visit: Visit) -> Response:
    found = complete_link(visit.access, typed=visit["typed"], folder=parent_of(visit["path"]))
    return JSONResponse(found.model_dump(), headers={"Cache-Control": "no-store"})


def _picture(visit: Visit) -> Response:
    """Store a picture beside the note, under a name that is free, and answer with the Markdown for it."""
    if len(visit.uploads) != 1:
        raise InvalidRequest("Send one picture at a time.", hint="")
    name, file = visit.uploads[0]
    stem, suffix = (re.sub(r"[\W_]+", "-", part).strip("-")[:60] for part in splitext(normalize("NFC", name)))
    if not (guess_type(f"a.{suffix}")[0] or "").startswith("image/") and suffix.lower() not in (
        "webp",
        "avif",
    ):
        raise InvalidRequest(f"{name} is not a picture.", hint="Upload other files on the folder's page.")
    folder = parent_of(visit["path"]) or visit.to.top
    # Browsers call every pasted picture image.png, and a link must still find it if the note moves.
    name = f"{stem or 'picture'}-{token_hex(4)}.{suffix.lower()}"
    file.seek(0)
    pieces = iter(partial(file.read, PIECE_BYTES), b"")
    path = f"{folder}/{name}" if folder else name
    store_attachment(visit.access, pieces, path=path, reason=visit["reason"].strip() or "Added in the editor")
    return JSONResponse({"markdown": f"![{stem}]({name})"})


ROUTES = [
    page("/new", _new, role="write"),
    page("/edit/{path:any}", _edit, role="write"),
    page("/edit", post=_save, role="write"),
    page("/preview", post=_preview, role="write"),
    page("/editor/links", _links, role="write"),
    page("/editor/picture", post=_picture, role="write", files=True),
]
