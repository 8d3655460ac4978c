"""What a rollback is asked, and what it answers."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from notestore.model import Model
from notestore.operations.activity import Scoped, Selected
from notestore.operations.models import Count, Instant, Repeatable, Tag
from notestore.paths import Kind

Action = Literal["restore", "merge", "recreate", "delete", "move"]
ConflictReason = Literal["same_lines", "edited", "moved", "path_taken", "too_large"]
SkipReason = Literal[
    "thinned", "read_only", "outside_folder", "deleted", "correction", "path_taken", "too_large"
]


class Rollback(Repeatable, Scoped, Selected):
    at: Instant | None = None
    """Make the scope what it was at this time."""
    change_id: Tag | Annotated[list[Tag], Field(min_length=1, max_length=1000)] | None = None
    """Undo this change, or these."""
    reason: str | None = None
    """Why, in a line. Required unless dryRun."""
    dry_run: bool = False
    """Return the plan and write nothing."""
    expected_revision: Count | None = None
    """The plan.revision of a dry run: apply only if its notes have not changed."""
    expected_digest: Tag | None = None
    """The plan.digest of a dry run: apply only that very plan."""
    on_conflict: Literal["fail", "skip", "overwrite"] = "fail"
    """Where others changed the same lines: refuse, leave that note alone, or replace those lines."""
    force: bool = False
    """Pass the guardrail against very wide plans."""

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        by_author = self.run or self.prefix
        if [self.at, self.change_id, by_author].count(None) != 2:
            raise ValueError("send exactly one of at, changeId, or run and/or prefix")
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
    """path is where it will be."""

    action: Action
    diff: str | None
    """Null for an attachment, and once a plan's diffs have grown large."""


class ConflictHunk(Model):
    before: str
    written: str
    current: str


class Conflicting(About):
    reason: ConflictReason
    hunks: list[ConflictHunk]


class Unrestorable(About):
    reason: SkipReason


class Exceeded(Model):
    rule: Literal["deletes", "touches"]
    count: int
    limit: int


class Plan(Model):
    revision: int
    """Changes when one of the notes does. Send it as expectedRevision."""
    digest: str
    """Also changes when a path is freed, a rule is changed or history is thinned. For expectedDigest."""
    notes: list[Planned]
    conflicts: list[Conflicting]
    unrestorable: list[Unrestorable]
    guardrails: list[Exceeded]


class RolledBack(Model):
    applied: bool
    change_id: str | None
    plan: Plan
