"""What a pass did, and what it could not do. Paths are those of files, relative to the folder."""

import os
from dataclasses import dataclass, field
from typing import Literal

from notestore.model import Model

Action = Literal["added", "updated", "moved", "deleted"]


class Problem(Model):
    path: str
    cause: str
    hint: str

    @classmethod
    def of(cls, path: str, cause: str, hint: str) -> "Problem":
        """Also for a name that is not UTF-8."""
        return cls(path=os.fsencode(path).decode(errors="backslashreplace"), cause=cause, hint=hint)


class ConflictCopy(Model):
    path: str
    copy_path: str
    """Where the text that was on the disk is now."""


class Counts(Model):
    added: int = 0
    updated: int = 0
    moved: int = 0
    deleted: int = 0


class Report(Model):
    workspace: str
    folder: str | None
    run: str | None
    """Undoes what the pass sent. Null if it sent nothing."""
    files: int
    """How many are synced."""
    first_pass: bool
    """Nothing was known of an earlier pass, or the workspace has been recovered from a backup since."""
    sent: Counts
    received: Counts
    merged: list[str]
    conflicts: list[ConflictCopy]
    waiting: list[str]
    """Files that were still being written, which a later pass takes."""
    left_out: list[str]
    """Symbolic links, special files, and editors' temporary files."""
    problems: list[Problem]


@dataclass
class Tally:
    """What a pass has done so far."""

    sent: dict[Action, int] = field(default_factory=dict)
    received: dict[Action, int] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    conflicts: list[ConflictCopy] = field(default_factory=list)
    steps: int = 0
    """Rises with everything that brings the two sides closer."""

    def count(self, side: dict[Action, int], action: Action) -> None:
        side[action] = side.get(action, 0) + 1
        self.steps += 1
