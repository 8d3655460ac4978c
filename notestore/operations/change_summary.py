"""A change as a whole: who made it, when and why, and how much of it there is."""

from notestore.errors import NotFound
from notestore.hints import Advice
from notestore.model import Model
from notestore.operations.models import Tag, Time
from notestore.operations.operation import query
from notestore.times import format_time
from notestore.workspace.view import View


class Summarise(Model):
    change_id: Tag
    folder: str | None = None
    """Count only what it did in this folder."""


class ChangeSummary(Model):
    label: str
    at: Time
    reason: str
    run: str | None
    revisions: int
    notes: int
    last_entry: int


@query("changeSummary")
def change_summary(request: Summarise, view: View) -> ChangeSummary:
    """Describe one change, as far as the caller sees it."""
    ids = view.index.entry_range(request.change_id)
    seen = next((entry for id_ in ids if (entry := view.index.entry(id_)) and view.sees_entry(entry)), None)
    if seen is None:
        raise NotFound(
            f"There is no change {request.change_id[:64]}.",
            hint=Advice.FIND_CHANGE(),
        )
    header = view.header(seen)
    revisions, notes = view.index.count_revisions(ids, view.scope(request.folder))
    return ChangeSummary(
        label=header.actor.label,
        at=format_time(header.time),
        reason=header.reason,
        run=header.run,
        revisions=revisions,
        notes=notes,
        last_entry=ids[-1],
    )
