"""Merging a push's net difference with today's notes, as the steps of one change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from notestore.change import Blob, Revision
from notestore.operations.merging_ahead import MergesAhead
from notestore.push import refusals
from notestore.push.base import Base
from notestore.push.difference import Difference
from notestore.push.quarantine import Quarantine
from notestore.text.merge import later_edit
from notestore.times import format_time
from notestore.workspace.rules import Step
from notestore.workspace.view import View

Contents = Mapping[str, bytes | Blob]
"""For each file that the push fills: a note's text, or a blob that the write path need not read."""


class PushMerge:
    """Plan with it once ahead, and again under the workspace's lock, where no writer can overtake it."""

    def __init__(
        self,
        view: View,
        quarantine: Quarantine,
        base: Base,
        difference: Difference,
        contents: Contents,
        merges: MergesAhead,
    ) -> None:
        self.merged: list[str] = []
        """The notes whose text both sides changed."""
        self._view = view
        self._read = quarantine.objects.read
        self._seen, self._placed = base.entry, base.placed
        self._edits, self._origins, _ = difference
        self._contents = contents
        self._merges = merges
        self._conflicts: dict[str, str] = {}

    def steps(self) -> list[Step]:
        """Raises Conflict, naming every file that does not merge."""
        if all(_oid(self._live(file)) == edit.after for file, edit in self._edits.items()):
            return []
        steps = [step for old, new in self._intents() if (step := self._step(old, new))]
        leaving = {step.live.note for step in steps if step.op in ("move", "delete") and step.live}
        kept = []
        for step in steps:
            there = self._live(step.file) if step.op in ("add", "move") else None
            if there is None or there.note in leaving:
                kept.append(step)
            elif step.op == "move" or there.blob != step.blob:
                self._conflict(step.file, "another file was put there", there)
        if self._conflicts:
            raise refusals.conflicts(self._conflicts)
        return kept

    def _intents(self) -> Iterator[tuple[str | None, str | None]]:
        """Each file that the push changes, as its name before and its name after."""
        moved = set(self._origins.values())
        for file, edit in self._edits.items():
            old = file if edit.before and file not in moved else None
            if file in self._origins:
                yield old, None
                yield self._origins[file], file
            else:
                yield old, file if edit.after else None

    def _step(self, old: str | None, new: str | None) -> Step | None:
        if old is None:
            return Step(None, new, self._pushed(new)) if new else None
        head, before = self._head(old), self._edits[old].before
        if head is None or head.tombstone:
            if new and _oid(self._live(new)) != self._edits[new].after:
                self._conflict(old, "it was deleted", head)
            return None
        if new is None:
            if _oid(head) != before:
                self._conflict(old, "you deleted it, and it was edited", head)
            return Step(head, head.file, None)
        if old != new and head.file not in (old, new):
            self._conflict(old, f"you renamed it, and it was moved to {head.file}", head)
        step = Step(head, head.file if old == new else new, self._blob(old, new, head))
        return None if (step.file, step.blob) == (head.file, head.blob) else step

    def _blob(self, old: str, new: str, head: Revision) -> Blob | None:
        before, content = self._edits[old].before, self._contents[new]
        if self._edits[new].after in (before, _oid(head)):
            return head.blob
        if _oid(head) == before:
            return self._pushed(new)
        if isinstance(content, Blob):
            self._conflict(old, "the attachment was replaced", head)
            return head.blob
        assert before
        base = self._read(before).decode()
        merged = self._merges.merge(base, content.decode(), self._view.text(head))
        if not merged.conflicts:
            self.merged.append(head.file if old == new else new)
            return self._view.stage(merged.text.encode())
        first = merged.conflicts[0]
        unseen = takewhile(lambda each: each.entry > self._seen, self._view.revisions(head.note))
        since = [each for each in unseen if each.blob][::-1] or [head]
        culprit = since[later_edit(first, _Versions(self._view, base, since)) - 1]
        self._conflict(old, f"your line {first.ours_line} was also changed", culprit)
        return head.blob

    def _pushed(self, file: str) -> Blob:
        content = self._contents[file]
        return content if isinstance(content, Blob) else self._view.stage(content)

    def _head(self, file: str) -> Revision | None:
        """The head of the note that the clone has at a file, wherever it has been moved since."""
        index = self._view.index
        then = index.at_file(file, self._seen)
        note = self._placed.get(file) or (then.note if then and then.blob else None)
        head = index.head(note) if note else None
        if head and head.blob:
            return head
        # A new note in the place of a deleted one is the same file to the clone only if it reads the same.
        now = self._live(file)
        return now if head is None or _oid(now) == self._edits[file].before else head

    def _live(self, file: str) -> Revision | None:
        head = self._view.index.at_file(file)
        return head if head and head.blob else None

    def _conflict(self, file: str, what: str, later: Revision | None) -> None:
        if later:
            header = self._view.header(later)
            what += f", by {header.actor.label} at {format_time(header.time)}: {header.reason}"
        self._conflicts.setdefault(file, what)


def _oid(revision: Revision | None) -> str | None:
    return revision.blob.oid if revision and revision.blob else None


@dataclass
class _Versions(Sequence[str]):
    """The base's text and then each later one, read only when it is asked for."""

    view: View
    base: str
    since: list[Revision]

    def __len__(self) -> int:
        return len(self.since) + 1

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        return self.view.text(self.since[place - 1]) if place else self.base
