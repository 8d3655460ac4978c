"""The tools: which operation each one runs, and what a model is told of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from notestore.errors import InvalidRequest
from notestore.model import Model
from notestore.operations import activity, corrections, history, listing, moving, reading, restoring, writing
from notestore.operations.operation import Operation
from notestore.operations.rollback.plan import rollback
from notestore.operations.search import search
from notestore.store import Access

AnyOperation = Operation[Access, Any, Any]


class Variant(NamedTuple):
    """A second operation of the same tool, chosen by sending one argument."""

    operation: AnyOperation
    argument: str
    field: str
    """What the operation calls that argument."""
    description: str


@dataclass(frozen=True)
class Tool:
    operation: AnyOperation
    title: str
    description: str
    variant: Variant | None = None
    paged: bool = False
    """It takes offset and maxChars."""
    destructive: bool = False
    """It can replace or remove what a reader would see, even though that can be undone."""
    idempotent: bool = False

    @property
    def name(self) -> str:
        return self.operation.name

    @property
    def read_only(self) -> bool:
        return self.operation.role == "read"

    def choose(self, arguments: Mapping[str, object]) -> tuple[AnyOperation, dict[str, object]]:
        """The operation that is meant, and its fields. Models send null for what they mean to leave out."""
        fields = {name: value for name, value in arguments.items() if value is not None}
        if self.variant is None or self.variant.argument not in fields:
            return self.operation, fields
        fields[self.variant.field] = fields.pop(self.variant.argument)
        return self.variant.operation, fields

    def parse(self, operation: AnyOperation, fields: Mapping[str, object]) -> Model:
        """A variant's own hint would name an operation and a field that the model was never offered."""
        try:
            request: Model = operation.parse(fields)
        except InvalidRequest as error:
            if (variant := self.variant) and operation is variant.operation:
                others = [to_camel(name) for name in operation.request.model_fields if name != variant.field]
                others += ["offset", "maxChars"] if self.paged else []
                error.hint = f"With {variant.argument}, {self.name} takes only: {', '.join(others)}."
            raise
        return request


_ALL = [
    Tool(
        listing.list_notes,
        "List notes",
        "List notes in path order. If the reply has a cursor, send it for the next page.",
    ),
    Tool(
        reading.read,
        "Read a note",
        "Read a note, with its open corrections and the revision to send as baseRevision when you change it."
        " If truncated is true, send nextOffset as offset for the rest.",
        paged=True,
    ),
    Tool(
        search,
        "Search notes",
        'Find notes by words, "quoted phrases" or a prefix*, best first.'
        " A snippet is only an excerpt: read the note before you edit it.",
    ),
    Tool(
        writing.write,
        "Write a note",
        "Create a note, or with baseRevision replace its whole text. Prefer edit for part of a note, and"
        " never write back a truncated read. On conflict or exists, nothing was written: work the other"
        " writer's text into yours, then send head.revision as baseRevision.",
        destructive=True,
    ),
    Tool(
        writing.edit,
        "Edit a note",
        "Change part of a note with one of: expect and replace; patch; append. What others changed elsewhere"
        " in it is kept. On conflict, nothing was written: see what they changed, in the reply's diff or by"
        " reading again, redo your edit on that text, and send head.revision as baseRevision.",
        destructive=True,
    ),
    Tool(
        moving.move,
        "Move a note or folder",
        "Move a note (path and baseRevision) or a whole folder, with its history. It never overwrites. On"
        " conflict, check that you still want the move, then send head.revision as baseRevision.",
        destructive=True,
    ),
    Tool(
        moving.delete,
        "Delete a note or folder",
        "Delete a note (path and baseRevision) or a whole folder; restore or rollback brings it back. On"
        " conflict, someone has changed it: check that it should still go, then send head.revision as"
        " baseRevision.",
        Variant(moving.delete_folder, "folder", "folder", "Instead of path: delete all that is in it."),
        destructive=True,
        idempotent=True,
    ),
    Tool(
        history.history,
        "Show a note's history",
        "Show the past of a note, deleted or not, by path or id. view list gives its revisions, newest first;"
        " revision, the text of one; diff, what changed; blame, who wrote each line. To go on, send cursor,"
        " or nextOffset as offset.",
        paged=True,
    ),
    Tool(
        restoring.restore,
        "Restore a revision",
        "Add a new revision with the text of revision seq. This also brings back a deleted note. On conflict,"
        " check the newer revisions in its history, then send head.revision as baseRevision.",
        destructive=True,
    ),
    Tool(
        corrections.correct,
        "Flag a mistake in a note",
        "Tell later readers what is wrong with a note (path and text), without changing the note.",
        Variant(
            corrections.resolve, "resolve", "id", "Instead of path and text: the id of a correction to close."
        ),
    ),
    Tool(
        activity.activity,
        "Show recent changes",
        "List who changed what, when and why, newest first, with the changeId and run that rollback takes."
        " If the reply has nextBefore, send it as before for older entries.",
        Variant(
            activity.entry, "id", "id", "Instead of any filter: show this entry, and the text before it."
        ),
        paged=True,
    ),
    Tool(
        rollback,
        "Undo changes",
        "Undo a run, a key's prefix or a changeId, keeping everyone else's work; or with at, put notes back"
        " as they were. It is one change, and can be undone too. First send dryRun true, then its digest"
        " as expectedDigest. On conflict, others changed the same lines: onConflict skip leaves those notes"
        " alone, overwrite discards their lines. On guardrail, ask the user before you send force.",
        paged=True,
        destructive=True,
    ),
]

TOOLS = {tool.name: tool for tool in _ALL}
