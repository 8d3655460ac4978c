"""Writing a note. Whatever goes wrong, the typed text comes back in the form."""

import re
from contextlib import suppress
from typing import NamedTuple

from starlette.responses import Response

from notestore.errors import Conflict, NotestoreError, NotFound, Thinned, TooLarge
from notestore.operations.reading import read
from notestore.operations.timeline import Moment, locate
from notestore.operations.writing import write
from notestore.text.merge import merge
from notestore.workspace.rules import Step, check_step
from notestore_api.web import diffs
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
    blank = {"head": None, "table": None, "clashes": None, "newer": None}
    return visit.page("edit", error, form=form._replace(content=as_shown(form.content)), **blank | more)


def _new(visit: Visit) -> Response:
    folder = visit["folder"] or visit.to.top
    return _editor(visit, Form(visit["path"] or (folder and f"{folder}/")))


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
    return Form(visit["path"], visit["content"], visit["id"], base, started, visit["lost"])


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
            return _merge(visit, form) if visit["merge"] else _write(visit, form)
        except Conflict:
            return _conflict(visit, form)
    except NotestoreError as error:
        return _editor(visit, form, error)


def _write(visit: Visit, form: Form) -> Response:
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
    current = text_of(visit, form.id, head.seq)
    if (text := _text(visit, form, current)) == current:
        return visit.redirect(visit.to.note(head.path), "unchanged")
    error = Conflict("The note changed while you were editing, so nothing was saved.", hint="")
    form = Form(head.path, form.content, form.id, head.seq, form.started or form.base)
    return _editor(visit, form, error, head=head, table=_table(visit, current, text))


def _live_head(visit: Visit, note: str) -> Moment | None:
    with suppress(NotFound):
        if not (head := locate(visit.access, id=note).head).tombstone:
            return head
    return None


def _merge(visit: Visit, form: Form) -> Response:
    """Bring the others' edits into the typed text, for the writer to look at. Nothing is saved."""
    started, current = text_of(visit, form.id, form.started), _original(visit, form)
    diffs.require_few_lines(current)
    merged = merge(started, _text(visit, form, started), current)
    form = form._replace(content=merged.text, started=0)
    return _editor(visit, form, table=_table(visit, current, merged.text), clashes=len(merged.conflicts))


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


ROUTES = [
    page("/new", _new, role="write"),
    page("/edit/{path:any}", _edit, role="write"),
    page("/edit", post=_save, role="write"),
    page("/preview", post=_preview, role="write"),
]
