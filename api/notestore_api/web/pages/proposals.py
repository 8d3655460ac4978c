"""Review: the proposals that wait, their diffs, and accepting or rejecting them."""

from starlette.responses import Response

from notestore.errors import InvalidRequest, NotestoreError, NotFound
from notestore.operations.proposals.deciding import Accepted, accept_proposal, reject_proposal
from notestore.operations.proposals.showing import ProposedNote, list_proposals, show_proposal
from notestore_api.web.diffs import PAGE_CHARS, PAGE_ROWS, Table, table
from notestore_api.web.visit import Visit, page

_ROWS_OF_A_NOTE = 500


def _list(visit: Visit) -> Response:
    state = visit["state"] or "open"
    return visit.page(
        "proposals", state=state, found=list_proposals(visit.access, state=state, **visit.given("cursor"))
    )


def _tables(notes: list[ProposedNote]) -> list[Table | None]:
    """The start of each diff, as long as the page has room."""
    tables: list[Table | None] = []
    rows = chars = 0
    for note in notes:
        shown = None
        if note.diff is not None and rows < 2 * PAGE_ROWS and chars < 2 * PAGE_CHARS:
            shown = table(note.diff, rows=_ROWS_OF_A_NOTE)
            rows, chars = rows + len(shown.rows), chars + min(len(note.diff), PAGE_CHARS)
        tables.append(shown)
    return tables


def _show(visit: Visit, error: NotestoreError | None = None, accepted: Accepted | None = None) -> Response:
    shown = show_proposal(visit.access, id=visit["id"])
    return visit.page(
        "proposal",
        error,
        proposal=shown,
        notes=list(zip(shown.notes, _tables(shown.notes), strict=True)),
        conflicts={each.id: each for each in shown.conflicts},
        # After a refusal, what was unticked stays so.
        ticked=_ticked(visit) if error and visit["expected_digest"] else None,
        accepted=accepted,
    )


def _one_note(visit: Visit) -> Response:
    shown = show_proposal(visit.access, id=visit["id"])
    note = next((each for each in shown.notes if each.id == visit["note"]), None)
    if note is None or note.diff is None:
        raise NotFound("The proposal has no diff of that note.", hint="Go back to the proposal.")
    return visit.page(
        "proposed_note", proposal=shown, note=note, table=table(note.diff, skip=visit.number("skip", 0))
    )


def _ticked(visit: Visit) -> list[str]:
    return [path for name, path in visit.fields.items() if name.startswith("path-")]


def _accept(visit: Visit) -> Response:
    try:
        if not (paths := _ticked(visit)):
            raise InvalidRequest("No note is ticked.", hint="Tick those to accept, or reject the proposal.")
        done = accept_proposal(
            visit.access, paths=paths, expected_digest=visit["expected_digest"], **visit.given("id", "reason")
        )
    except NotestoreError as error:
        return _show(visit, error)
    if done.relinked or done.broken or done.warnings:
        return _show(visit, accepted=done)
    return visit.redirect(f"/proposals/{done.id}")


def _reject(visit: Visit) -> Response:
    try:
        done = reject_proposal(visit.access, **visit.given("id", "reason"))
    except NotestoreError as error:
        return _show(visit, error)
    return visit.redirect(f"/proposals/{done.id}")


ROUTES = [
    page("/proposals", _list),
    page("/proposals/{id}", _show),
    page("/proposals/{id}/accept", post=_accept, role="write"),
    page("/proposals/{id}/reject", post=_reject, role="propose"),
    page("/proposals/{id}/notes/{note}", _one_note),
]
