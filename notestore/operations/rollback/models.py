"""The request and reply of a rollback."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from notestore.model import OMITTED_IF_NONE, Model
from notestore.operations.activity import Scoped, Selected
from notestore.operations.models import Count, Instant, Repeatable, Tag, Time
from notestore.paths import Kind

Action = Literal["restore", "merge", "recreate", "delete", "move"]
ConflictReason = Literal["same_lines", "edited", "replaced", "moved", "path_taken", "too_large"]
SkipReason = Literal[
    "thinned", "read_only", "outside_folder", "deleted", "correction", "redaction", "path_taken", "too_large"
]
Choice = Literal["skip", "overwrite"]


class Rollback(Repeatable, Scoped, Selected):
    at: Instant | None = None
    """Make the scope what it was at this time."""
    entry: Count | None = None
    """Like at, for the moment just after this entry of the activity."""
    change_id: Tag | Annotated[list[Tag], Field(min_length=1, max_length=1000)] | None = None
    """Undo this change, or these. The first four or more digits will do."""
    reason: str | None = None
    """Why, in a line. Required unless dryRun."""
    dry_run: bool = False
    """Return the plan and write nothing."""
    expected_revision: Count | None = None
    """The plan.revision of a dry run: apply only if its notes have not changed."""
    expected_digest: Tag | None = None
    """The plan.digest of a dry run: apply only that very plan."""
    on_conflict: Literal["fail", "skip", "overwrite"] = "fail"
    """Where others changed the same words: refuse, leave that note alone, or replace those words."""
    force: bool = False
    """Pass the guardrail against very wide plans."""

    @property
    def goes_back(self) -> bool:
        """Whether it returns to a moment, as opposed to undoing chosen changes."""
        return self.at is not None or self.entry is not None

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        by_author = self.run or self.prefix
        if [self.at, self.entry, self.change_id, by_author].count(None) != 3:
            raise ValueError("send exactly one of at, entry, changeId, or run and/or prefix")
        if not by_author and (self.since, self.until) != (None, None):
            raise ValueError("since and until go with run or prefix")
        if self.folder == "":
            raise ValueError("folder is empty; to roll back everything, leave it out")
        if self.reason is None and not self.dry_run:
            raise ValueError("reason is required, except with dryRun")
        return self


class About(Model):
    path: str
    id: str
    kind: Kind


class Planned(About):
    """A note that the rollback changes. path is where it will be."""

    action: Action
    diff: str | None
    """Null for an attachment, and once a plan's diffs have grown large."""
    moved_from: Annotated[str | None, OMITTED_IF_NONE] = None
    """Where it is now, if that is another path."""
    open_corrections: Annotated[int | None, OMITTED_IF_NONE] = None
    """For a note that will be deleted: how many open corrections go to the trash with it."""


class ConflictHunk(Model):
    before: str
    written: str
    current: str


class LaterEdit(Model):
    change_id: str
    id: str
    """The note that it changed, which for path_taken is the one in the way."""
    revision: int
    label: str
    prefix: str
    at: Time
    reason: str


# Fields have defaults where a reply that an earlier release stored for an idempotency key lacks them.
class Conflicting(About):
    """path is where the note is now."""

    reason: ConflictReason
    hunks: list[ConflictHunk]
    later_edits: list[LaterEdit] = Field(default_factory=list)
    """Who did what conflicts, when and why, newest first."""
    in_the_way: About | None = None
    """For path_taken: the note that has the path."""
    choices: list[Choice] = Field(default_factory=list)
    """The values of onConflict that settle it."""


class Unrestorable(About):
    reason: SkipReason


class AlreadyUndone(About):
    """A selected change of which nothing is left in this note."""

    change_id: str


class Exceeded(Model):
    rule: Literal["deletes", "touches"]
    count: int
    limit: int


class Plan(Model):
    revision: int
    """Changes when one of the notes does. Send it as expectedRevision."""
    digest: str
    """Also changes when a path is freed, a rule is changed or history is thinned. For expectedDigest."""
    selected: int = 0
    """How many changes matched."""
    notes: list[Planned]
    conflicts: list[Conflicting]
    unrestorable: list[Unrestorable]
    already_undone: list[AlreadyUndone] = Field(default_factory=list)
    guardrails: list[Exceeded]


class BrokenLink(Model):
    path: str
    """The note that holds it, at the path that it has after the rollback."""
    to: str
    """Where it led before the rollback."""


class RolledBack(Model):
    applied: bool
    change_id: str | None
    plan: Plan
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Says so when nothing matched."""
    broken_links: Annotated[list[BrokenLink] | None, OMITTED_IF_NONE] = None
    """The links that lose their note, since it is moved or deleted. A rollback does not update links."""
    warnings: Annotated[list[str] | None, OMITTED_IF_NONE] = None
    """Says so when links were not checked."""
