"""The lines of proposals."""

from collections.abc import Iterator

from notestore.operations.proposals.showing import Proposal, ProposalList, ProposalSummary
from notestore_api.text_form.framing import Body, Row
from notestore_api.text_form.left_out import rest


def _summary(summary: ProposalSummary, *later: str) -> Iterator[str]:
    yield f"proposal {summary.id} {summary.state} count {summary.count} by {summary.label}"
    yield from rest(summary, "id", "state", "count", "label", *later)


def summaries_lines(reply: ProposalList) -> Iterator[str]:
    yield f"proposals {len(reply.items)}"
    for summary in reply.items:
        yield from _summary(summary)
    yield from rest(reply, "items")


def proposal_lines(reply: Proposal) -> Iterator[str]:
    yield from _summary(reply, "notes", "conflicts")
    for conflict in reply.conflicts:
        yield Row(f"conflict {conflict.id} {conflict.reason} path {conflict.path}")
        yield from map(Row, rest(conflict, "id", "reason", "path"))
    for note in reply.notes:
        yield Row(f"{note.action} {note.id} path {note.path}")
        yield from (Row(f"note.{line}") for line in rest(note, "action", "id", "path", "diff"))
    if diff := "".join(note.diff or "" for note in reply.notes):
        yield Body(diff)
