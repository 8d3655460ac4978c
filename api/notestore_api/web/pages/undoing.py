"""A rollback's plan, and applying exactly that plan."""

from starlette.responses import Response

from notestore.errors import Conflict, Guardrail, InvalidRequest, NotestoreError
from notestore.operations.rollback.models import Planned
from notestore.operations.rollback.plan import rollback
from notestore_api.web import diffs
from notestore_api.web.visit import Visit, page

_NOTES_SHOWN = 500
_ROWS_OF_A_NOTE = 200
_ROWS = 4000


def _selector(visit: Visit) -> dict[str, object]:
    return visit.given("change_id", "run", "prefix", "folder", "on_conflict") | visit.times(
        "at", "since", "until"
    )


def _plan(visit: Visit, error: NotestoreError | None = None) -> Response:
    selector = _selector(visit)
    if not selector.keys() & {"change_id", "run", "prefix", "at"}:
        return visit.page("go_back")
    plan = rollback(visit.access, dry_run=True, **selector).plan
    notes: list[tuple[Planned, diffs.Table | None]] = []
    room = _ROWS
    for note in plan.notes[:_NOTES_SHOWN]:
        table = diffs.table(note.diff, rows=_ROWS_OF_A_NOTE) if note.diff is not None and room > 0 else None
        room -= len(table.rows) if table else 0
        notes.append((note, table))
    now_at = visit.access.read(lambda view: {note.id: view.find_id(note.id).path for note, _ in notes})
    listed = {"notes": notes, "now_at": now_at, "shown": _NOTES_SHOWN}
    return visit.page("undo", error, plan=plan, selector=selector, **listed)


def _apply(visit: Visit) -> Response:
    if not visit["expected_digest"]:
        raise InvalidRequest("The form names no plan.", hint="Look at the plan, and apply it from there.")
    try:
        given = visit.given("expected_digest", "force")
        done = rollback(visit.access, reason=visit["reason"], **_selector(visit), **given)
    except Conflict as error:
        if error.details.get("reason") != "stale":
            return _plan(visit, Conflict(error.message, hint="Choose below what to do about them."))
        hint = "Something changed after you opened it. Here is the plan as it stands now."
        return _plan(visit, Conflict("That plan is out of date, so nothing was changed.", hint=hint))
    except Guardrail as error:
        return _plan(visit, Guardrail(error.message, hint="If you mean it, tick the box below."))
    except NotestoreError as error:
        return _plan(visit, error)
    return visit.redirect("/activity", "undone" if done.applied else "unchanged", done.change_id)


ROUTES = [page("/undo", _plan, _apply, role="write")]
