"""The text form, with what saves a model a call, and without what would flood it."""

from collections.abc import Iterator
from contextlib import suppress

from notestore.errors import Conflict, NotestoreError
from notestore.model import Model
from notestore.operations.entries import excerpt
from notestore.operations.history import Diff, history
from notestore.operations.models import Changed, Written
from notestore.operations.rollback.models import Rollback, RolledBack
from notestore.operations.search import Matches, Search
from notestore.text.large_text_lock import LONG_JOB
from notestore.text.work_budget import OverBudget, budget
from notestore_api.mcp.arguments import Asked
from notestore_api.mcp.brief import brief
from notestore_api.mcp.doors import Door
from notestore_api.mcp.paging import Window
from notestore_api.text_form.forms import lines
from notestore_api.text_form.framing import Body, Row, error_lines, framed, pick

# What cannot be asked for again in pages is only there to give the idea.
_SUMMARY = Window(max_chars=10_000)


def success(door: Door, tool: str, asked: Asked, reply: Model) -> str:
    parts = [f"asked.{name} {time}" for name, time in asked.times.items()]
    parts += lines(reply) if asked.details else brief(reply)
    if asked.window:
        parts, next_offset = asked.window.cut(parts)
        if next_offset is not None:
            # An outline says so of the text that it does not have.
            parts = [part for part in parts if isinstance(part, Body) or part != "truncated false"]
            parts += ["truncated true", f"nextOffset {next_offset}"]
    elif isinstance(reply, Written | Changed | RolledBack):
        parts, next_offset = _SUMMARY.cut(parts)
        if next_offset is not None:
            more = "more Only this reply is cut short. activity lists every note that was changed."
            parts += ["truncated true", more]
    if isinstance(reply, Matches) and isinstance(asked.request, Search) and reply.more:
        parts.append(f"nextOffset {asked.request.offset + len(reply.items)}")
    if isinstance(reply, Written | Changed) and reply.proposal_id:
        # There is no change yet.
        parts = [part for part in parts if part != f"changeId {reply.change_id}"]
    # Clients are written against the exact lines of a note's restore.
    elif isinstance(reply, Written | Changed) and asked.operation.name != "restore":
        parts += _for_undoing(door, reply)
    return framed(f"{tool} ok", parts)


def _for_undoing(door: Door, reply: Written | Changed) -> Iterator[str]:
    if isinstance(reply, Written):
        yield from pick(reply, "id", "change_id")
    note = reply if isinstance(reply, Written) else next(iter(reply.notes), None)
    # The change is made. Failing to describe it must not read as a refusal.
    with suppress(NotestoreError):
        if note and reply.change_id and (run := door.run_of(reply.change_id, note.id)):
            yield f"run {run}"


def refusal(door: Door, tool: str, request: Model | None, error: NotestoreError) -> str:
    missed = _missed_changes(door, request, error)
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


def _missed_changes(door: Door, request: Model | None, error: NotestoreError) -> Diff | None:
    """What others did to a note since the caller read it, if that is short enough to save reading it."""
    head, base = error.details.get("head"), getattr(request, "base_revision", None)
    if error.details.get("reason") not in ("stale", "anchor_changed") or not head or head["tombstone"]:
        return None
    if error.details.get("redacted"):
        # Both revisions have lost that text, so their diff would not show it.
        return None
    with suppress(NotestoreError, OverBudget), budget(LONG_JOB):
        diff = door.client(history, id=head["id"], view="diff", from_seq=base, seq=head["revision"])
        if isinstance(diff, Diff) and 0 < len(diff.diff) <= _SUMMARY.max_chars:
            return diff
    return None
