"""Listing proposals, and showing one against today's notes."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from pydantic import Field

from notestore.change import one_line
from notestore.control.proposals import Happening, Item, ProposalRecord, Proposals, State
from notestore.errors import TooLarge
from notestore.index.snapshot import NEWEST
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.entries import Who
from notestore.operations.models import Tag, Time
from notestore.operations.operation import action
from notestore.operations.proposals.outlook import Action, Obstacle, Outlook, as_proposed, digest, outlooks
from notestore.operations.proposals.stored import (
    find_proposal,
    is_seen,
    proposals_of,
    seen_items,
    settled,
    still_open,
    texts_of,
)
from notestore.paths import Kind, kind_of, printed
from notestore.store import Access
from notestore.text.diff import unified_diff
from notestore.times import format_time
from notestore.workspace.rules import may_write
from notestore.workspace.view import View

_PATHS_LISTED = 20
_HUNKS_SHOWN = 20
_HUNK_CHARS = 4000
_AT_ONCE = 100

_OBSTACLES: dict[Obstacle, str] = {
    "overlap": "Someone has changed the same words since.",
    "changed": "It has been edited since its deletion was proposed.",
    "deleted": "It has been deleted since.",
    "replaced": "It has been deleted and written anew since.",
    "moved": "It has been moved elsewhere since.",
    "exists": "Something else is in the way at that path.",
}


class ProposalSummary(Model):
    id: str
    state: State
    label: str
    actor: Who
    """The proposer."""
    run: str | None
    reasons: list[str]
    """The proposer's, up to 20."""
    paths: list[str]
    """The first 20."""
    count: int
    """How many notes and attachments it changes, of those that the key can read."""
    created_at: Time
    updated_at: Time
    """For a closed one, when it was closed."""
    closed_by: Who | None
    reason: str | None
    """What its closer gave as the reason."""
    change_id: str | None
    """The change that accepting it made."""


class ProposedNote(Model):
    path: str
    from_: Annotated[str | None, Field(alias="from")]
    """For a move, where it is now."""
    id: str
    kind: Kind
    action: Action
    diff: str | None
    """Null for an attachment, if it is too large to compute, or if a closed proposal no longer has it."""
    relinks: bool
    """Accepting this move also updates the links to it."""
    reasons: list[str]
    accepted: bool | None
    """Null while the proposal is open."""


class Clash(Model):
    line: int
    base: str
    proposed: str
    current: str


class ProposalConflict(Model):
    path: str
    id: str
    reason: Obstacle
    message: str
    head: dict[str, str | int | bool] | None
    """Today's revision, with who wrote it, when and why."""
    hunks: list[Clash]


class Proposal(ProposalSummary):
    notes: list[ProposedNote]
    conflicts: list[ProposalConflict]
    """The notes that cannot be accepted. Their diffs are as they were proposed."""
    digest: str
    """Send it as expectedDigest, to accept exactly this."""
    may_decide: bool
    """It is open, and the key may accept or reject it."""


def may_decide(view: View, items: list[Item]) -> bool:
    # A master may write nothing in a source's folder, but someone must be able to reject it.
    return view.caller.may("master") or (
        view.caller.may("write") and all(may_write(view, file) for item in items for file in item.files)
    )


def summary(view: View, record: ProposalRecord, items: list[Item]) -> ProposalSummary:
    seen = seen_items(view, items)
    changed = record.state == "accepted" and view.index.changes_starting(record.change_id)
    return ProposalSummary(
        id=record.id,
        state=record.state,
        label=record.actor.label,
        actor=Who.of(record.actor),
        run=record.run,
        reasons=[*dict.fromkeys(reason for item in seen for reason in item.reasons)][:_PATHS_LISTED],
        paths=[printed(item.files[0]) for item in seen[:_PATHS_LISTED]],
        count=len(seen),
        created_at=format_time(record.created),
        updated_at=format_time(record.updated),
        closed_by=Who.of(record.closer) if record.closer else None,
        reason=None if record.state == "open" else record.verdict,
        change_id=record.change_id if changed else None,
    )


class ListProposals(Model):
    state: State | None = None
    """By default, all."""
    run: Tag | None = None
    limit: Annotated[int, Field(ge=1, le=200), NOT_BOOLEAN] = 50
    cursor: str | None = None


class ProposalList(Model):
    items: list[ProposalSummary]
    cursor: str | None


@action("listProposals", "read")
def list_proposals(request: ListProposals, access: Access) -> ProposalList:
    """List the proposals, newest first."""
    proposals, before = proposals_of(access), (NEWEST, "")
    if request.cursor is not None:
        time, id_ = read_cursor(request.cursor, r"(\d{1,16}) (\w+)")
        before = (int(time), id_)

    def matching(view: View) -> Iterator[tuple[ProposalRecord, list[Item]]]:
        last = before
        while page := proposals.page(request.state, last, _AT_ONCE):
            for record in page:
                if request.run is None or record.run == one_line(request.run):
                    items = proposals.items(record.id)
                    if is_seen(view, record, items):
                        yield record, items
            last = (page[-1].created, page[-1].id)

    def look(view: View) -> ProposalList:
        still_open(view, proposals)
        found = list(islice(matching(view), request.limit + 1))
        last = found[-2][0] if len(found) > request.limit else None
        return ProposalList(
            items=[summary(view, *each) for each in found[: request.limit]],
            cursor=last and make_cursor(f"{last.created} {last.id}"),
        )

    return access.read(look)


def count_open(access: Access) -> int:
    """Of those that the caller sees."""
    proposals = proposals_of(access)

    def count(view: View) -> int:
        records = still_open(view, proposals)
        items = proposals.open_items() if view.caller.folder else {}
        return sum(is_seen(view, record, items.get(record.id, [])) for record in records)

    return access.read(count) if proposals.open() else 0


class OneProposal(Model):
    id: Tag


@action("showProposal", "read")
def show_proposal(request: OneProposal, access: Access) -> Proposal:
    """Show what accepting a proposal would do to today's notes. A closed one is shown as it was proposed."""
    proposals = proposals_of(access)

    def look(view: View) -> Proposal:
        record, items = find_proposal(view, proposals, request.id)
        seen, is_open = seen_items(view, items), record.state == "open"
        found = (
            outlooks(view, proposals, record, seen)
            if is_open
            else [as_proposed(item, texts_of(proposals, record.id, item)) for item in seen]
        )
        return Proposal(
            **dict(summary(view, record, items)),
            notes=[_note(view, record, each) for each in found],
            conflicts=conflicts_in(view, found),
            digest=digest(record, found),
            may_decide=is_open and may_decide(view, items),
        )

    return access.read(look)


def _note(view: View, record: ProposalRecord, each: Outlook) -> ProposedNote:
    return ProposedNote.model_validate(
        {
            "path": each.path,
            "from": printed(each.origin or "") if each.action == "move" else None,
            "id": each.item.note,
            "kind": kind_of(each.item.files[0]),
            "action": each.action,
            "diff": _diff(view, each),
            "relinks": each.action == "move" and each.item.relink,
            "reasons": list(each.item.reasons),
            "accepted": None if record.state == "open" else record.state == "accepted" and each.item.accepted,
        }
    )


def _diff(view: View, each: Outlook) -> str | None:
    if each.is_done:
        return ""
    old, new = each.old, each.new
    if old is None and new is None:
        if each.item.edited or each.file is None or kind_of(each.file) != "note":
            return None
        old = new = ""
    try:
        return unified_diff(
            old,
            new,
            old_file=each.origin or "",
            new_file=each.file or "",
            max_cells=view.settings.max_diff_cells,
        )
    except TooLarge:
        return None


def conflicts_in(view: View, found: list[Outlook]) -> list[ProposalConflict]:
    return [
        ProposalConflict.model_validate(
            {
                "path": each.path,
                "id": each.item.note,
                "reason": each.obstacle,
                "message": _OBSTACLES[each.obstacle],
                "head": view.describe(each.head) | {"reason": view.header(each.head).reason}
                if each.head and each.obstacle != "exists"
                else None,
                "hunks": [
                    Clash(
                        line=hunk.theirs_line,
                        base=hunk.base[:_HUNK_CHARS],
                        proposed=hunk.ours[:_HUNK_CHARS],
                        current=hunk.theirs[:_HUNK_CHARS],
                    )
                    for hunk in each.hunks[:_HUNKS_SHOWN]
                ],
            }
        )
        for each in found
        if each.obstacle
    ]


class Announcement(Model):
    """It shares no field's name with an entry of the activity log, so it cannot be taken for one."""

    proposal_id: str
    happened: Happening
    happened_at: Time
    proposal: ProposalSummary
    """As it is now."""


def announcements(view: View, proposals: Proposals, after: int) -> list[tuple[int, Announcement | None]]:
    """The next events, each with its number. None stands for one that the caller does not see."""
    found: list[tuple[int, Announcement | None]] = []
    for number, id_, kind in proposals.events(after, _AT_ONCE):
        record, items, told = proposals.get(id_), proposals.items(id_), None
        if record and is_seen(view, record, items):
            now = summary(view, settled(view, proposals, record), items)
            told = Announcement(proposal_id=id_, happened=kind, happened_at=format_time(number), proposal=now)
        found.append((number, told))
    return found
