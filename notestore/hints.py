"""The hints that each way in words for itself, since they name a field, an option or a page.

Any other hint is plain text that suits all of them.
"""

import json
from contextlib import suppress
from enum import Enum
from typing import Self


class Advice(Enum):
    """Each value is the wording for REST and MCP. `Advice.STALE(revision=3)` makes a hint."""

    STALE = "Read it again, redo your change on what it says now, and send baseRevision {revision}."
    REPLACE = "To replace it, read it and send baseRevision {revision}."
    CREATE = "To create a note here, write without baseRevision."
    DELETED = "It is deleted. To bring it back, restore an earlier revision with baseRevision {revision}."
    FIND = "List the notes to find its {what}."
    SEE_HISTORY = "Its history lists the revisions that it has."
    FIND_CHANGE = "Take a changeId from the activity or a history."
    BLANK = "Send a few words as {field}."
    OTHER_PATH = "Send another path as to."
    FREE_PATH = "Send a free path as to, or move that one first."
    RESTORE_BY_ID = "Restore it by id, without path. If its path is taken, send a free one as to."
    NOT_AN_ATTACHMENT = "Use /notes for it, and leave out kind=attachment."
    AN_ATTACHMENT = "Send kind attachment, and baseRevision {revision}."
    NOT_TEXT = "Use view=list. Its bytes are at GET /files/{{path}}?seq=."
    FORCE = "{check}, then send force true."
    NO_RELINKING = "Move less at a time, or send updateLinks false."
    PLAN_CHANGED = "Make a new dry run with the same onConflict, and send its {part} as {field}."
    SKIP = "Send onConflict skip to leave those notes alone."
    SKIP_OR_MOVE = "Move the note that is in the way, or send onConflict skip to leave those notes alone."
    SKIP_OR_OVERWRITE = (
        "Send onConflict skip to leave those notes alone, or overwrite to replace what conflicts."
    )
    SKIP_THINNED = "Choose another time, or export the rest with skipThinned=true."
    RETRY = "Try again, with the same idempotency key if you sent one. If this lasts, check the {what}."
    NOT_FRESH = "{first} Without fresh, reads give what was last synced."
    REDACT_ATTACHMENT = "Redact that whole attachment first, with noteId {id}."
    REDACT_COPY = "Send a list as noteId, with {id} in it too, or redact the text itself."

    def __call__(self, **values: object) -> "Hint":
        return Hint(self, {name: str(value) for name, value in values.items()})


class Hint(str):
    """The wording for REST, which remembers its code and parameters."""

    advice: Advice
    values: dict[str, str]

    def __new__(cls, advice: Advice, values: dict[str, str]) -> Self:
        hint = super().__new__(cls, advice.value.format_map(values))
        hint.advice, hint.values = advice, values
        return hint

    def __getnewargs__(self) -> tuple[Advice, dict[str, str]]:  # type: ignore[override]
        return self.advice, self.values


def worded(hint: str, wordings: dict[Advice, str]) -> str:
    return (
        wordings.get(hint.advice, hint.advice.value).format_map(hint.values)
        if isinstance(hint, Hint)
        else hint
    )


HEADER = "Notestore-Hint"
"""Carries a hint's code and parameters to a command that works against a server."""


def to_header(hint: Hint) -> str:
    return json.dumps([hint.advice.name, hint.values])


def from_header(header: str, text: str) -> str:
    """The text alone if the server is of a version whose code this one does not know."""
    with suppress(ValueError, LookupError, TypeError):
        name, values = json.loads(header)
        return Hint(Advice[name], values)
    return text
