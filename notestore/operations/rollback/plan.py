"""Rollback: settling what can be done, showing it, and doing it as one change."""

import hashlib
import json

from notestore.errors import Conflict, Guardrail, ReadOnly, TooLarge
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.rollback.models import (
    Conflicting,
    Exceeded,
    Plan,
    Planned,
    Rollback,
    RolledBack,
    Unrestorable,
)
from notestore.operations.rollback.note_plan import NotePlan
from notestore.operations.rollback.path_conflicts import mark_taken_paths
from notestore.operations.rollback.selection import select
from notestore.paths import printed
from notestore.store import Access
from notestore.text.diff import unified_diff
from notestore.times import format_time
from notestore.workspace.draft import Draft, checked_line
from notestore.workspace.rules import check_step
from notestore.workspace.view import View

MOST_DELETED = 20
MOST_TOUCHED = 200

_DIFFED_BYTES = 16_000_000
_DIFF_CHARS = 500_000


def _apply(request: Rollback, draft: Draft) -> RolledBack:
    """Go back to a time, or undo changes, a run or a key while keeping everyone else's work.

    It is one change, all or none, and can itself be undone.
    """
    draft.begin(request.reason or "", rollback=_selector(request))
    plan, fates = _plan(request, draft)
    if request.expected_revision not in (None, plan.revision):
        raise Conflict(
            f"The plan is at revision {plan.revision}, not {request.expected_revision}.",
            hint="Look at a new dry run, and send its plan.revision as expectedRevision.",
            reason="stale",
            revision=plan.revision,
        )
    if request.expected_digest not in (None, plan.digest):
        raise Conflict(
            "The plan is no longer the one that was previewed, so nothing was rolled back.",
            hint="Make a new dry run with the same onConflict, and send its digest as expectedDigest.",
            reason="stale",
            revision=plan.revision,
        )
    if plan.conflicts and request.on_conflict == "fail":
        raise Conflict(
            f"Undoing this conflicts with other work in {len(plan.conflicts)} of the notes.",
            hint="Send onConflict skip to leave those notes alone, or overwrite to replace what conflicts.",
            conflicts=[conflict.model_dump() for conflict in plan.conflicts],
        )
    if plan.guardrails and not request.force:
        widths = " and ".join(
            f"{each.rule} {each.count:,} notes (over {each.limit})" for each in plan.guardrails
        )
        raise Guardrail(
            f"This rollback {widths}.",
            hint="Check it with dryRun, then send force true.",
            guardrails=[each.model_dump() for each in plan.guardrails],
        )
    draft.revise_all(fate.step for fate in fates)
    return RolledBack(applied=bool(fates), change_id=draft.change_id if fates else None, plan=plan)


class _Rollback(Mutation[Rollback, RolledBack]):
    def writes(self, request: Rollback) -> bool:
        return not request.dry_run

    def run(self, door: Access, request: Rollback) -> Outcome[RolledBack]:
        if self.writes(request):
            return super().run(door, request)
        door.caller.require(self.role)
        plan, _ = door.read(lambda view: _plan(request, view))
        return Outcome(RolledBack(applied=False, change_id=None, plan=plan))


rollback = _Rollback(_apply, "rollback", "write")


def _selector(request: Rollback) -> str:
    """Without the scope, which a key limited to another folder must not learn from the log."""
    times = {"at": request.at, "since": request.since, "until": request.until}
    selector = request.model_dump(include={"change_id", "run", "prefix"}, exclude_none=True)
    return json.dumps(selector | {name: format_time(at) for name, at in times.items() if at is not None})


def _plan(request: Rollback, view: View) -> tuple[Plan, list[NotePlan]]:
    # The selector is logged, and padding would not keep a run from matching.
    if request.run is not None:
        checked_line(request.run, "run", view.settings.max_tag_chars)
    selection = select(request, view)
    fates = sorted(selection.fates, key=lambda fate: (_path(view, fate), fate.head.entry))
    for fate in fates:
        if fate.action:
            try:
                check_step(view, fate.step)
            except ReadOnly:
                fate.skipped = "read_only"
    overwrite = request.on_conflict == "overwrite"
    acting = [fate for fate in fates if fate.action and (overwrite or not fate.conflict)]
    mark_taken_paths(view, [fate for fate in acting if fate.conflict != "too_large"])
    acting = [fate for fate in acting if fate.conflict not in ("path_taken", "too_large")]
    for fate in fates:
        # Overwriting replaces lines. It never removes another note, or guesses at a merge.
        if overwrite and not fate.skipped and fate.conflict in ("path_taken", "too_large"):
            fate.skipped = "path_taken" if fate.conflict == "path_taken" else "too_large"
    plan = Plan(
        revision=selection.revision,
        digest="",
        notes=_planned(view, acting),
        conflicts=[_conflicting(view, fate) for fate in fates if fate.conflict and not fate.skipped],
        unrestorable=[
            Unrestorable.model_validate(_about(view, fate) | {"reason": fate.skipped})
            for fate in fates
            if fate.skipped
        ],
        guardrails=_guardrails(acting),
    )
    # With the contents' ids, since a plan may leave diffs out.
    effect = json.dumps([plan.model_dump(), [(fate.head.blob, fate.blob) for fate in acting]])
    return plan.model_copy(update={"digest": hashlib.sha256(effect.encode()).hexdigest()[:16]}), acting


def _path(view: View, fate: NotePlan) -> str:
    """Where the note is, or where the caller last saw it."""
    return fate.head.path if view.sees(fate.head.file) else printed(_last_seen(view, fate))


def _last_seen(view: View, fate: NotePlan) -> str:
    return next(each.file for each in view.index.revisions(fate.head.note) if view.sees(each.file))


def _about(view: View, fate: NotePlan) -> dict[str, object]:
    return {"path": _path(view, fate), "id": fate.head.note, "kind": fate.head.kind}


def _conflicting(view: View, fate: NotePlan) -> Conflicting:
    return Conflicting.model_validate(_about(view, fate) | {"reason": fate.conflict, "hunks": fate.hunks})


def _planned(view: View, acting: list[NotePlan]) -> list[Planned]:
    planned = []
    read = printed_chars = 0
    for fate in acting:
        diff = None
        if fate.head.kind == "note" and read < _DIFFED_BYTES and printed_chars < _DIFF_CHARS:
            diff = _diff(view, fate)
            read += sum(blob.size for blob in (fate.head.blob, fate.blob) if blob)
            printed_chars += len(diff or "")
        fields = {"path": printed(fate.step.file), "action": fate.action}
        planned.append(
            Planned.model_validate(
                _about(view, fate) | fields | {"diff": diff if printed_chars < _DIFF_CHARS else None}
            )
        )
    return planned


def _diff(view: View, fate: NotePlan) -> str | None:
    try:
        return unified_diff(
            None if fate.head.tombstone else view.text(fate.head),
            view.data(fate.blob).decode() if fate.blob else None,
            old_file=fate.head.file,
            new_file=fate.step.file,
            max_cells=view.settings.max_diff_cells,
        )
    except TooLarge:
        return None


def _guardrails(acting: list[NotePlan]) -> list[Exceeded]:
    widths = [
        Exceeded(rule="deletes", count=sum(fate.blob is None for fate in acting), limit=MOST_DELETED),
        Exceeded(rule="touches", count=len(acting), limit=MOST_TOUCHED),
    ]
    return [width for width in widths if width.count > width.limit]
