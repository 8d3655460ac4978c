"""The rollback operation: deciding which notes can change, and changing them in one commit."""

import json
from copy import copy
from functools import partial

from notestore.errors import Conflict, Guardrail, ReadOnly
from notestore.hints import Advice
from notestore.links.tables import catch_up, lacks_much
from notestore.operations.move_effects import withhold_reason
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.rollback.broken_links import LinkEffects, link_effects, may_break_links
from notestore.operations.rollback.merges import Merges
from notestore.operations.rollback.models import Plan, Rollback, RolledBack
from notestore.operations.rollback.note_plan import NotePlan
from notestore.operations.rollback.path_conflicts import blocked_notes
from notestore.operations.rollback.report import known_path, report
from notestore.operations.rollback.selection import select
from notestore.paths import folders_of
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.draft import Draft, checked_line
from notestore.workspace.reasons import only_relinked
from notestore.workspace.rules import check_step
from notestore.workspace.view import View


def _apply(request: Rollback, draft: Draft, merges: Merges | None = None) -> RolledBack:
    """Go back to a time, or undo changes, a run or a key while keeping everyone else's work.

    It is one change, all or none, and can itself be undone.
    """
    draft.begin(request.reason or "", rollback=_selector(request))
    plan, acting = _plan(request, draft, merges or Merges())
    if request.expected_revision not in (None, plan.revision):
        raise Conflict(
            f"The plan is at revision {plan.revision}, not {request.expected_revision}.",
            hint=Advice.PLAN_CHANGED(part="plan.revision", field="expectedRevision"),
            reason="stale",
            revision=plan.revision,
        )
    if request.expected_digest not in (None, plan.digest):
        raise Conflict(
            "The plan is no longer the one that was previewed, so nothing was rolled back.",
            hint=Advice.PLAN_CHANGED(part="digest", field="expectedDigest"),
            reason="stale",
            revision=plan.revision,
        )
    if plan.conflicts and request.on_conflict == "fail":
        raise _conflict(plan)
    if plan.guardrails and not request.force:
        widths = " and ".join(
            f"{each.rule} {each.count:,} notes (over {each.limit})" for each in plan.guardrails
        )
        raise Guardrail(
            f"This rollback {widths}.",
            hint=Advice.FORCE(check="Check it with a dry run"),
            guardrails=[each.model_dump() for each in plan.guardrails],
        )
    links = link_effects(draft, acting)
    revisions = draft.revise_all(note.step for note in acting)
    if any(each.origin for each in revisions):
        # The reason for undoing a move often quotes the move's own.
        relinks = _undoing_only_relinks(draft, acting)
        others = [each for each in revisions if each.note not in relinks]
        withhold_reason(draft, [each for each in revisions if each.note in relinks], others)
    return _with_links(_reply(request, draft, plan, draft.change_id if acting else None), links)


def _undoing_only_relinks(view: View, acting: list[NotePlan]) -> set[str]:
    """The ids of the notes in which all that is undone was kept from their folder's keys."""
    edited = [note for note in acting if note.selected and note.step.op == "update"]
    changes = view.index.change_ids([entry for note in edited for entry in note.selected])
    samples = {change: entry for entry, change in changes.items()}
    folders = {
        change: only_relinked(view.index.change_of(found).header)
        for change, entry in samples.items()
        if (found := view.index.entry(entry))
    }
    return {
        note.head.note
        for note in edited
        if not any(folders[changes[entry]].isdisjoint(folders_of(note.file)) for entry in note.selected)
    }


class _Rollback(Mutation[Rollback, RolledBack]):
    def writes(self, request: Rollback) -> bool:
        return False

    def run(self, door: Access, request: Rollback) -> Outcome[RolledBack]:
        door.caller.require(self.role)
        merges = Merges()
        if request.dry_run:
            return Outcome(_preview(door, request, merges))
        if request.goes_back:
            catch_up(door, wait=False)
            return super().run(door, request)
        notes: list[NotePlan] = []
        merges.ahead.rehearse(door, lambda view: notes.extend(select(request, view, merges).notes))
        if may_break_links(notes):
            catch_up(door, wait=False)
        prepared = copy(self)
        prepared.function = partial(_apply, merges=merges)
        return Mutation.run(prepared, door, request)


rollback = _Rollback(_apply, "rollback", "write")


def _preview(access: Access, request: Rollback, merges: Merges) -> RolledBack:
    def look(view: View, *, is_filled: bool) -> RolledBack | None:
        plan, acting = _plan(request, view, merges)
        if not is_filled and may_break_links(acting) and lacks_much(view):
            return None
        return _with_links(_reply(request, view, plan), link_effects(view, acting))

    if (reply := access.read(partial(look, is_filled=False))) is None:
        catch_up(access, wait=False)
        reply = access.read(partial(look, is_filled=True))
    assert reply
    return reply


def _with_links(reply: RolledBack, links: LinkEffects) -> RolledBack:
    return reply.model_copy(update={"broken_links": links.broken or None, "warnings": links.warnings or None})


def _reply(request: Rollback, view: View, plan: Plan, change_id: str | None = None) -> RolledBack:
    notice = None
    if not plan.selected:
        cause = "after that moment" if request.goes_back else "that fits the selector"
        unmatched = view.unmatched(view.scope(request.folder))
        notice = f"Nothing matched. {unmatched or f'There is no change {cause} in this scope.'}"
    return RolledBack(applied=change_id is not None, change_id=change_id, plan=plan, notice=notice)


def _conflict(plan: Plan) -> Conflict:
    if any("overwrite" in conflict.choices for conflict in plan.conflicts):
        hint = Advice.SKIP_OR_OVERWRITE()
    elif any(conflict.reason == "path_taken" for conflict in plan.conflicts):
        hint = Advice.SKIP_OR_MOVE()
    else:
        hint = Advice.SKIP()
    return Conflict(
        f"Undoing this conflicts with other work in {len(plan.conflicts)} of the notes.",
        hint=hint,
        conflicts=[conflict.model_dump() for conflict in plan.conflicts],
    )


def _selector(request: Rollback) -> str:
    """The selector as the log keeps it. The scope is left out, since keys of other folders read the log."""
    times = {"at": request.at, "since": request.since, "until": request.until}
    selector = request.model_dump(include={"entry", "change_id", "run", "prefix"}, exclude_none=True)
    return json.dumps(selector | {name: format_time(at) for name, at in times.items() if at is not None})


def _plan(request: Rollback, view: View, merges: Merges) -> tuple[Plan, list[NotePlan]]:
    """The plan as callers see it, and the plans of the notes that will change."""
    # The selector is logged, and padding would not keep a run from matching.
    if request.run is not None:
        checked_line(request.run, "run", view.settings.max_tag_chars)
    selection = select(request, view, merges)
    notes = sorted(selection.notes, key=lambda note: (known_path(view, note.head), note.head.entry))
    skip_read_only(view, notes)
    overwrite = request.on_conflict == "overwrite"
    possible = [note for note in notes if note.action and note.conflict != "too_large"]
    blocked = blocked_notes(view, possible)
    overwritable = {note for note in possible if note not in blocked}
    acting = possible if overwrite else [note for note in possible if not note.conflict]
    if len(acting) < len(possible):
        for note, in_the_way in blocked.items():
            note.in_the_way = in_the_way if note.conflict else None
        # A note that is left alone for a conflict keeps its path, which another may need.
        blocked = blocked_notes(view, acting)
    for note, in_the_way in blocked.items():
        note.conflict, note.in_the_way = "path_taken", in_the_way
    for note in notes if overwrite else []:
        # Overwriting replaces words. It never removes another note, or makes one that is too large.
        if not note.skipped and (note.conflict == "path_taken" or note.conflict == "too_large"):
            note.skipped = note.conflict
    acting = [note for note in acting if note not in blocked]
    return report(view, selection.revision, notes, acting, overwritable), acting


def skip_read_only(view: View, notes: list[NotePlan]) -> None:
    for note in notes:
        if note.action:
            try:
                check_step(view, note.step)
            except ReadOnly:
                note.skipped = "read_only"
