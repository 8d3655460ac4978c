"""The tools: which operation each one runs, and what a model is told of it.

Every word here is in the context of every conversation. An argument whose name says enough has no
description, and a refusal's hint says the rest when it is needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from notestore.operations import (
    activity,
    batch,
    corrections,
    history,
    links,
    listing,
    moving,
    reading,
    restoring,
    trash,
    writing,
)
from notestore.operations.proposals import deciding, showing
from notestore.operations.rollback.plan import rollback
from notestore.operations.search import search
from notestore.workspace.caller import Caller
from notestore_api.mcp.doors import AnyOperation

WITHHELD = "overwrite"
"""The field of a write that replaces a note unread."""


class Variant(NamedTuple):
    """Another operation of the same tool, chosen by sending one argument."""

    operation: AnyOperation
    argument: str
    field: str
    """What the operation calls that argument."""


@dataclass(frozen=True)
class Tool:
    operation: AnyOperation
    title: str
    description: str
    about: dict[str, str] = field(default_factory=dict)
    """The descriptions of its arguments."""
    variants: tuple[Variant, ...] = ()
    paged: bool = False
    """It takes offset and maxChars."""
    brief: bool = False
    """It takes details, without which its reply is short."""
    destructive: bool = False
    """It can replace or remove what a reader would see, even though that can be undone."""
    idempotent: bool = False
    called: str | None = None
    """Its name, if not its operation's."""
    only_proposers: bool = False

    @property
    def name(self) -> str:
        return self.called or self.operation.name

    @property
    def read_only(self) -> bool:
        return self.operation.role == "read" and all(each.operation.role == "read" for each in self.variants)

    @property
    def own_arguments(self) -> list[str]:
        """Those that shape the reply."""
        return [*(("offset", "maxChars") if self.paged else ()), *(("details",) if self.brief else ())]


_TIME = "Such as 2h or 3d (ago), 2026-09-09 or 2026-09-09T14:02Z."
_WHERE = "Front matter, such as status=open or due<2027-01-01."
_AGAIN = "then send head.revision as baseRevision."

_ALL = [
    Tool(
        listing.list_notes,
        "List notes",
        "List the paths of notes. Send a reply's cursor for the next page.",
        {
            "where": _WHERE,
            "at": f"As it was then. {_TIME}",
            "depth": "1: only this folder, and its subfolders' names.",
            "sort": "A field or at; -at is newest first.",
            "fields": "Front matter to show, such as status,due.",
            "details": "Add id, revision, size and time.",
        },
        brief=True,
    ),
    Tool(
        reading.read,
        "Read a note",
        "Read a note by path or link, with its open corrections and its revision."
        " If truncated, send nextOffset as offset for the rest.",
        {
            "path": "Such as plans/launch.",
            "section": "A heading, or Parent > Child.",
            "outline": "Only the headings and fields.",
            "link": "Such as [[name#Heading]].",
            "from": "The note that holds the link.",
            "at": "As it was at this time.",
            "run": "Only for proposers: the run of the proposal.",
        },
        (Variant(links.read_link, "link", "link"),),
        paged=True,
    ),
    Tool(
        search,
        "Search notes",
        'Find notes by keywords, a whole question, a "phrase" or a prefix*, best first.'
        " A snippet is only an excerpt: read before you edit.",
        {
            "where": _WHERE,
            "match": "all requires every word.",
            "removed": "Search replaced lines and deleted notes, and name the change to roll back.",
        },
    ),
    Tool(listing.list_tags, "List tags", "List the tags in use, with counts.", paged=True),
    Tool(links.backlinks, "Show links to a note", "List the lines that link to a note."),
    Tool(
        links.outlinks,
        "Show links from notes",
        "List the links in a note, a folder or all notes, and where they lead.",
        {"broken": "Only dead links."},
    ),
    Tool(
        writing.write,
        "Write a note",
        "Create a note, or with baseRevision replace its whole text. Prefer edit, and never write back part"
        f" of a note. On conflict or exists, work the other writer's text into yours, {_AGAIN}",
        {
            "baseRevision": "The revision that you read.",
            "reason": "Why, in a line, for the history.",
            "run": "Your tag for one job, to undo it whole.",
            "idempotencyKey": "A repeat with the same one writes nothing.",
            "id": "The id that the note must have.",
            "merge": "Keep what others changed since.",
            "force": "Allow cutting over half of a long note.",
        },
        destructive=True,
    ),
    Tool(
        writing.edit,
        "Edit a note",
        "Change part of a note: expect and replace; section with replace or append; append; patch; set or"
        " unset. Only append needs no baseRevision. Others' changes elsewhere are kept. On conflict, redo"
        f" your edit on their text, {_AGAIN}",
        {
            "expect": "Text that is there exactly once.",
            "patch": "A unified diff.",
            "create": "With append: create a missing note.",
            "section": "A heading, which stays.",
            "set": "Front matter fields and values.",
        },
        destructive=True,
    ),
    Tool(
        moving.move,
        "Move a note or folder",
        "Move a note (path and baseRevision) or a folder, and update the links to it. It never overwrites."
        f" On conflict, check that you still want the move, {_AGAIN}",
        {"to": "The new path.", "updateLinks": "The default is true."},
        destructive=True,
    ),
    Tool(
        moving.delete,
        "Delete a note or folder",
        "Delete a note (path and baseRevision) or a whole folder; restore brings it back."
        f" On conflict, check that it should still go, {_AGAIN}",
        variants=(Variant(moving.delete_folder, "folder", "folder"),),
        destructive=True,
        idempotent=True,
    ),
    Tool(
        batch.batch,
        "Make several changes",
        "Apply several operations as one change, all or none. On conflict, index names the one to redo.",
        {"operations": "Each has op and the arguments of that tool, without reason and run."},
        destructive=True,
    ),
    Tool(
        history.history,
        "Show a note's history",
        "Show the past of a note, deleted or not, by path or id: its revisions, the text of revision seq,"
        " a diff, or who wrote each line.",
        paged=True,
    ),
    Tool(
        trash.trash,
        "Show deleted notes",
        "List or search deleted notes. To restore one, send lastSeq as seq and rev as baseRevision.",
    ),
    Tool(
        restoring.restore,
        "Restore a revision",
        "Bring back revision seq of a note, deleted or not, or a folder's deleted notes."
        f" On conflict, check its history, {_AGAIN}",
        {"changeId": "With folder: only what this deleted."},
        (Variant(trash.restore_folder, "folder", "folder"),),
        destructive=True,
    ),
    Tool(
        corrections.correct,
        "Flag a mistake in a note",
        "Tell later readers what is wrong with a note (path and text), without changing it.",
        {"resolve": "Instead: the id of a correction to close."},
        (Variant(corrections.resolve, "resolve", "id"),),
    ),
    Tool(
        activity.activity,
        "Show recent changes",
        "List who changed what, when and why, newest first, with the change and run that rollback takes."
        " Send nextBefore as before for older entries.",
        {
            "prefix": "A key.",
            "since": _TIME,
            "after": "An entry: what followed it.",
            "id": "Alone: one entry, and the text before it.",
            "details": "A full row for each entry.",
        },
        (Variant(activity.entry, "id", "id"),),
        paged=True,
        brief=True,
    ),
    Tool(
        rollback,
        "Undo changes",
        "Undo a run, a key's prefix or a changeId, keeping everyone else's work; or with at or entry, put"
        " notes back as they were. It can be undone too. First send dryRun, then its digest as"
        " expectedDigest, with a reason. On conflict, others changed the same words: onConflict skip leaves"
        " those notes, overwrite discards their words. On guardrail, ask the user before you send force.",
        {"at": _TIME, "details": "Add a long diff."},
        paged=True,
        brief=True,
        destructive=True,
    ),
    Tool(
        showing.list_proposals,
        "Show or withdraw proposals",
        "List proposals, with their state and the reason for which one was rejected.",
        {"id": "Alone: one proposal, with its diff and conflicts.", "withdraw": "The id of one of yours."},
        (Variant(showing.show_proposal, "id", "id"), Variant(deciding.reject_proposal, "withdraw", "id")),
        paged=True,
        destructive=True,
        called="proposals",
        # For any other key that may write, withdrawing would be rejecting someone else's.
        only_proposers=True,
    ),
]

TOOLS = {tool.name: tool for tool in _ALL}


def offered(caller: Caller) -> Iterator[Tool]:
    return (tool for tool in _ALL if caller.may(tool.operation.role) and is_for(tool, caller))


def is_for(tool: Tool, caller: Caller) -> bool:
    return caller.role == "propose" or not tool.only_proposers
