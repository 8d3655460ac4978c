"""Sending the disk's changes, in as few changes as the workspace's limits allow."""

from typing import NamedTuple

from notestore.operations.sync_steps import SyncStep
from notestore.operations.syncing import INLINE_BYTES
from notestore.paths import kind_of
from notestore.progress import Progress
from notestore.sync.reading import Reader, Seen
from notestore.sync.report import Action, Problem, Tally
from notestore.sync.scanning import Tree
from notestore.sync.transfer import Refusal, Transfer

_ORDER: tuple[Action, ...] = ("deleted", "moved", "updated", "added")
_PASSING = ("conflict", "exists", "not_found")
"""The refusals that the next change on either side may lift."""
_HINTS = {
    "exists": "Rename it.",
    "conflict": "It is being changed in the workspace too. The next pass merges the two.",
    "guardrail": "Add the new path to the read-only paths, or make the move with notestore move --force.",
    "read_only": "Take back the change on the disk, or sync with a key that may make it.",
}


class Outgoing(NamedTuple):
    action: Action
    file: str
    note: str | None = None
    revision: int | None = None
    content: Seen | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.action, self.file, self.revision, self.content and self.content.hash)


class Sender:
    """It lasts from pass to pass, so that a watcher does not offer what was refused again and again."""

    def __init__(self, tree: Tree, reader: Reader) -> None:
        self._tree, self._reader = tree, reader
        self._refused: dict[tuple[object, ...], Refusal] = {}

    def forget_refusals(self, *, lasting_too: bool = False) -> None:
        self._refused = {
            key: each for key, each in self._refused.items() if not lasting_too and each.code not in _PASSING
        }

    def send(self, changes: list[Outgoing], transfer: Transfer, tally: Tally, progress: Progress) -> bool:
        """Whether any request was made."""
        due = [change for change in changes if change.identity not in self._refused]
        due.sort(key=lambda change: (_ORDER.index(change.action), change.file))
        batch: list[tuple[Outgoing, SyncStep]] = []
        size = 0

        def settle(change: Outgoing, refusal: Refusal | None) -> None:
            if refusal:
                self._refused[change.identity] = refusal
            else:
                tally.count(tally.sent, change.action)

        def send_batch() -> None:
            refusals = transfer.send([step for _, step in batch]) if batch else {}
            for index, (change, _) in enumerate(batch):
                settle(change, refusals.get(index))
            batch.clear()

        large = [change for change in due if _is_large(change, transfer)]
        for done, change in enumerate(change for change in due if not _is_large(change, transfer)):
            progress("Sending", done, len(due))
            data = self._reader.read(change.content) if change.content else None
            if change.content and data is None:
                continue
            step = transfer.step(
                change.file, change.note, change.revision, data, delete=change.action == "deleted"
            )
            length = len(step.model_dump_json().encode())
            if len(batch) == transfer.workspace.limits.steps or size + length > transfer.room():
                send_batch()
                size = 0
            batch.append((change, step))
            size += length
        send_batch()
        for done, change in enumerate(large, len(due) - len(large)):
            progress("Sending", done, len(due))
            assert change.content
            try:
                source = self._tree.open(change.content.found.name)
            except OSError:
                self._reader.changed_meanwhile(change.content.file)
                continue
            with source:
                settle(change, transfer.upload(change.file, change.note, change.revision, source))
        for change in changes:
            if refusal := self._refused.get(change.identity):
                file = change.content.file if change.content else change.file
                cause = f"It was not {change.action} in the workspace. {refusal.message}"
                self._reader.problems[file] = Problem.of(file, cause, _HINTS.get(refusal.code, refusal.hint))
        return bool(due)


def _is_large(change: Outgoing, transfer: Transfer) -> bool:
    size = change.content.found.size if change.content else 0
    return kind_of(change.file) == "attachment" and size > min(INLINE_BYTES, transfer.room() // 2)
