"""The pages that show a rollback's plan, and apply exactly that plan."""

from starlette.responses import Response

from notestore.errors import Conflict, Forbidden, Guardrail, InvalidPath, InvalidRequest, NotestoreError
from notestore.operations.change_summary import ChangeSummary, change_summary
from notestore.operations.rollback.models import ConflictReason, Planned, SkipReason
from notestore.operations.rollback.plan import rollback
from notestore.workspace.view import View
from notestore_api.web import diffs
from notestore_api.web.visit import Visit, page

_NOTES_SHOWN = 500
_ROWS_OF_A_NOTE = 200
_ROWS = 4000

WHY: dict[ConflictReason | SkipReason, str] = {
    "same_lines": "The same words have been changed since.",
    "edited": "It has been edited since.",
    "replaced": "A new text has been written in place of the deleted one.",
    "moved": "It has been moved since.",
    "path_taken": "Something else is now at its path.",
    "too_large": "It would be larger than a note may be.",
    "thinned": "The revision that it would go back to is no longer kept.",
    "read_only": "It is read-only.",
    "outside_folder": "It was moved across the edge of your key's folder.",
    "deleted": "It has been deleted since.",
    "correction": "Adding or resolving a correction is not undone. Do that on the note.",
    "redaction": "A redaction cannot be undone.",
}


def _selector(visit: Visit) -> dict[str, object]:
    given = visit.given("change_id", "entry", "run", "prefix", "folder", "on_conflict")
    return given | visit.times("at", "since", "until")


def _subject(visit: Visit) -> ChangeSummary | None:
    """The change that is to be undone, or to be gone back to."""
    change: str | None = visit["change_id"]
    if entry := visit.number("entry", 0):

        def change_of_entry(view: View) -> str | None:
            ids = view.index.change_ids([entry])
            found = view.index.entries_of(ids[entry]) if ids else []
            return ids[entry] if any(map(view.sees_entry, found)) else None

        change = visit.access.read(change_of_entry)
    return change_summary(visit.access, change_id=change, **visit.given("folder")) if change else None


def _for_the_form(visit: Visit, error: NotestoreError) -> NotestoreError:
    if error.details.get("field") == "at":
        return InvalidRequest("That time has not come yet.", hint="Choose one in the past.")
    if isinstance(error, InvalidPath) and visit["folder"].startswith("/"):
        name = visit["folder"].strip("/")
        hint = f"Write {name}." if name else "For everything, leave it empty."
        return InvalidPath("A folder's name does not start with a slash.", hint=hint)
    if error.details.get("problems"):
        return InvalidRequest("That is not a time.", hint="Choose a day and a time of day.")
    return error


def _plan(visit: Visit, error: NotestoreError | None = None) -> Response:
    selector = _selector(visit)
    if not selector.keys() & {"change_id", "entry", "run", "prefix", "at"}:
        return visit.page("go_back")
    try:
        preview = rollback(visit.access, dry_run=True, **selector)
    except (InvalidRequest, InvalidPath, Forbidden) as refusal:
        if selector.keys() - {"at", "folder"}:
            raise
        return visit.page("go_back", _for_the_form(visit, refusal))
    plan = preview.plan
    notes: list[tuple[Planned, diffs.Table | None]] = []
    room = _ROWS
    for note in plan.notes[:_NOTES_SHOWN]:
        table = diffs.table(note.diff, rows=_ROWS_OF_A_NOTE) if note.diff is not None and room > 0 else None
        room -= len(table.rows) if table else 0
        notes.append((note, table))
    return visit.page(
        "undo",
        error,
        plan=plan,
        notice=preview.notice,
        broken_links=preview.broken_links or [],
        link_warnings=preview.warnings or [],
        selector=selector,
        subject=_subject(visit),
        notes=notes,
        conflicts={conflict.id: conflict for conflict in plan.conflicts},
        choices={choice for conflict in plan.conflicts for choice in conflict.choices},
        shown=_NOTES_SHOWN,
        why=WHY,
    )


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
