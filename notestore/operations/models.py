"""The fields that many requests and replies share."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, WithJsonSchema

from notestore.change import Revision
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.generated_runs import run_for
from notestore.paths import Kind
from notestore.times import parse_time
from notestore.workspace.draft import Draft

LARGEST = (1 << 53) - 1
"""The largest integer that every JSON reader holds exactly."""


def _instant(value: object) -> int:
    if not isinstance(value, str):
        raise ValueError("send a time as text, such as 2026-09-09T14:02:11Z")
    return parse_time(value)


Count = Annotated[int, Field(ge=0, le=LARGEST), NOT_BOOLEAN]
Positive = Annotated[int, Field(ge=1, le=LARGEST), NOT_BOOLEAN]
Tag = Annotated[str, Field(min_length=1)]
Instant = Annotated[
    int,
    BeforeValidator(_instant),
    WithJsonSchema({"type": "string", "examples": ["2026-09-09T14:02:11Z", "2026-09-09"]}),
]
"""A time as callers send it, held as milliseconds."""
Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
"""A time as replies print it."""


class Nothing(Model):
    pass


class Repeatable(Model):
    idempotency_key: Tag | None = None
    """Repeating the request with the same key gives the first reply again, and writes nothing."""


class Explained(Repeatable):
    reason: str
    """Why, in a line. It goes into the history."""
    run: Tag | None = None
    """Your tag for one job, so that all of its changes can be found and undone together."""

    def begin(self, draft: Draft) -> None:
        draft.begin(self.reason, run=self.run or run_for(draft))


class Paged(Model):
    offset: Count = 0
    """The character to start at."""
    max_chars: Positive | None = None
    """The most characters to return."""

    def cut(self, text: str) -> tuple[str, int | None]:
        """The part that was asked for, and the offset of the rest."""
        end = self.offset + (self.max_chars or len(text))
        return text[self.offset : end], end if end < len(text) else None


class Placed(Model):
    """A revision that a change made."""

    path: str
    id: str
    revision: int
    tombstone: bool

    @classmethod
    def of(cls, revision: Revision, **more: object) -> Self:
        return cls(
            path=revision.path, id=revision.note, revision=revision.seq, tombstone=revision.tombstone, **more
        )


class Proposable(Model):
    proposal_id: Annotated[str | None, OMITTED_IF_NONE] = None
    """Set if the key may only propose. No note has changed, and changeId is the id that accepting gives."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """With proposalId: says in words that the change waits."""


class Written(Proposable, Placed):
    change_id: str


class Touched(Placed):
    kind: Kind


class Changed(Proposable):
    change_id: str | None
    """Null when there was nothing left to do."""
    notes: list[Touched]

    @classmethod
    def of(cls, draft: Draft, revisions: list[Revision]) -> Self:
        notes = [Touched.of(revision, kind=revision.kind) for revision in revisions]
        return cls(change_id=None if draft.is_empty else draft.change_id, notes=notes)
