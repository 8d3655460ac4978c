"""One pass: rounds of comparing, sending and receiving, until a round finds nothing to do.

A step may need another after it. A merge, for one, is first written to the disk with the head as its base,
and the next round sends it as a plain edit. So each state in between is one that a later pass can go on from.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from notestore.library.client import Client
from notestore.progress import Progress
from notestore.sync.comparing import Comparison
from notestore.sync.placing import KEPT_SECONDS, SET_ASIDE, Placer
from notestore.sync.reading import Reader
from notestore.sync.receiving import Receiver
from notestore.sync.report import Counts, Problem, Report, Tally
from notestore.sync.scanning import Tree
from notestore.sync.sending import Sender
from notestore.sync.state import State
from notestore.sync.transfer import Transfer

_MOST_ROUNDS = 30


class Pass:
    """Making it finishes what an interrupted pass left, and asks the workspace what has changed."""

    def __init__(
        self, tree: Tree, reader: Reader, sender: Sender, state: State, client: Client, folder: str | None
    ) -> None:
        self._tree, self._reader, self._sender, self._state = tree, reader, sender, state
        self._tally = Tally()
        self._placer = Placer(tree, reader, state, self._tally)
        # Before the workspace is asked, since its changes are judged against the bases.
        self._placer.recover()
        self._transfer = Transfer(client, state, folder)
        self._placer.who = self._transfer.workspace.label
        self._receiver = Receiver(reader, self._placer, state, self._transfer, self._tally)
        self._left_out: list[str] = []

    @property
    def as_of(self) -> int:
        return self._transfer.workspace.as_of

    @property
    def again_in(self) -> float | None:
        return min(self._reader.waits.values(), default=KEPT_SECONDS if self._state.swaps.rows else None)

    def run(
        self, require_folder: Callable[[], None], *, force: bool, progress: Progress, patience: float
    ) -> Report:
        """`patience` is how many seconds in all to wait for files that are being written."""
        self._tree.scan()
        self._placer.sweep()
        for _ in range(_MOST_ROUNDS):
            require_folder()
            if self._round(force, progress):
                continue
            if not (soon := [wait for wait in self._reader.waits.values() if wait <= patience]):
                break
            time.sleep(max(soon) + 0.01)
            patience -= max(soon)
            self._forget_waiting()
            self._transfer.refresh()
        else:
            behind = [head.file for head in self._state.heads.rows.values() if head.file]
            self._reader.waits.update(dict.fromkeys(behind or ["."], 0))
        if self._transfer.saw_redaction:
            self._placer.sweep(at_once=True)
        self._transfer.finish()
        self._forget_waiting()
        return self._report()

    def _round(self, force: bool, progress: Progress) -> bool:
        """Whether it may have left something for another round."""
        state, transfer, tally = self._state, self._transfer, self._tally
        steps_before, cursor_before = tally.steps, state.position.cursor
        self._tree.scan()
        self._reader.begin()
        self._sender.forget_refusals()
        comparison = Comparison(self._tree, self._reader, self._placer.layout, state, transfer, tally, force)
        steps = comparison.steps(progress)
        self._left_out = steps.left_out
        outgoing = [
            each._replace(note=each.note or self._receiver.revived.get(each.file)) for each in steps.outgoing
        ]
        sent = self._sender.send(outgoing, transfer, tally, progress)
        self._receiver.receive(steps, progress)
        if sent:
            transfer.refresh()
        has_news = state.position.cursor != cursor_before and bool(state.heads.rows)
        return tally.steps != steps_before or has_news

    def _forget_waiting(self) -> None:
        self._tree.forget(map(self._tree.name_for, self._reader.waits))

    def _report(self) -> Report:
        tally, workspace, unusable = self._tally, self._transfer.workspace, self._tree.unusable
        problems = [
            *filter(None, unusable.values()),
            *self._reader.problems.values(),
            *_set_aside(self._tree.root),
        ]
        return Report(
            workspace=workspace.workspace,
            folder=workspace.folder or None,
            run=self._transfer.run if tally.sent else None,
            files=len(self._state.bases.rows),
            first_pass=self._transfer.first_pass,
            sent=Counts(**tally.sent),
            received=Counts(**tally.received),
            merged=sorted(tally.merged),
            conflicts=tally.conflicts,
            waiting=sorted(self._reader.waits),
            left_out=sorted([*self._left_out, *(name for name, problem in unusable.items() if not problem)]),
            problems=sorted(problems, key=lambda problem: problem.path),
        )


def _set_aside(root: Path) -> Iterator[Problem]:
    for folder, _, names in os.walk(root / SET_ASIDE):
        for name in names:
            if not name.startswith("."):
                yield Problem.of(
                    str(Path(folder, name).relative_to(root)),
                    "This edit was set aside and not sent, since it began from a text that is now redacted.",
                    "Copy what you need into the note, without the redacted text, and delete this file.",
                )
