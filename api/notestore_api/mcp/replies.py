"""The text form, with what saves a model a call, and without what would flood it."""

from collections.abc import Iterator
from contextlib import suppress

from notestore.errors import Conflict, NotestoreError
from notestore.model import Model
from notestore.operations.entries import excerpt
from notestore.operations.history import Diff, history
from notestore.operations.models import Changed, Written
from notestore.operations.rollback.models import Rollback, RolledBack
from notestore.store import Access
from notestore.text.large_text_lock import LONG_JOB
from notestore.text.work_budget import OverBudget, budget
from notestore.workspace.view import View
from notestore_api.mcp.paging import Window
from notestore_api.text_form import Body, Row, error_lines, framed, lines, pick

# What cannot be asked for again in pages is only there to give the idea.
_SUMMARY = Window(max_chars=10_000)


def success(access: Access, tool: str, reply: Model, window: Window | None) -> str:
    """`window` is for a reply that can be asked for again."""
    parts = list(lines(reply))
    if window:
        parts, next_offset = window.cut(parts)
        if next_offset is not None:
            parts = _with_fields(parts, "truncated true", f"nextOffset {next_offset}")
    elif isinstance(reply, Changed | RolledBack):
        parts, next_offset = _SUMMARY.cut(parts)
        if next_offset is not None:
            more = "more Only this reply is cut short. activity lists every note that was changed."
            parts = _with_fields(parts, "truncated true", more)
    # Clients are written against the exact lines of a restore.
    if isinstance(reply, Written | Changed) and tool != "restore":
        parts += _for_undoing(access, reply)
    return framed(f"{tool} ok", parts)


def _with_fields(parts: list[str], *fields: str) -> list[str]:
    return sorted([*parts, *fields], key=lambda part: isinstance(part, Body))


def _for_undoing(access: Access, reply: Written | Changed) -> Iterator[str]:
    def run_of_change(view: View) -> str | None:
        # The change may be older than this connection: a repeated request gets its first reply again.
        entry = next(iter(view.index.entries_of(reply.change_id or "")), None)
        return view.header(entry).run if entry else None

    if isinstance(reply, Written):
        yield from pick(reply, "id", "change_id")
    # The change is made. Failing to describe it must not read as a refusal.
    with suppress(NotestoreError):
        if run := access.read(run_of_change):
            yield f"run {run}"


def refusal(access: Access, tool: str, request: Model | None, error: NotestoreError) -> str:
    missed = _missed_changes(access, request, error)
    if missed:
        hint = (
            f"Nothing was written. The diff below is all that changed since revision {missed.from_seq}."
            f" If your change still fits, redo it on the new text and send baseRevision {missed.seq}."
        )
        error = Conflict(error.message, hint=hint, **error.details)
    whole = list(error_lines(error))
    parts, _ = _SUMMARY.cut(Row(excerpt(line, _SUMMARY.max_chars)) for line in whole)
    if parts != whole:
        parts.append("truncated true")
        if isinstance(request, Rollback):
            parts.append("more Send the same with dryRun true to see the whole plan.")
    return framed(f"{tool} error", [*parts, Body(missed.diff)] if missed else parts)


def _missed_changes(access: Access, request: Model | None, error: NotestoreError) -> Diff | None:
    """What others did to a note since the caller read it, if that is short enough to save reading it."""
    head, base = error.details.get("head"), getattr(request, "base_revision", None)
    if error.details.get("reason") not in ("stale", "anchor_changed") or not head or head["tombstone"]:
        return None
    with suppress(NotestoreError, OverBudget), budget(LONG_JOB):
        diff = history(access, id=head["id"], view="diff", from_seq=base, seq=head["revision"])
        if isinstance(diff, Diff) and 0 < len(diff.diff) <= _SUMMARY.max_chars:
            return diff
    return None
