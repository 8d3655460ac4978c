"""A plain folder that is kept the same as a workspace, one pass at a time."""

import errno
import os
import sqlite3
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from notestore.durable import sync_folder
from notestore.errors import Busy, Corrupt, Exists, InvalidRequest, NotestoreError, NotFound, StorageFull
from notestore.library.client import Client
from notestore.library.local import LocalClient
from notestore.operations.syncing import list_changes
from notestore.progress import Progress, unwatched
from notestore.sqlite import is_damage
from notestore.storage.file_locks import locked
from notestore.sync.placing import KEPT_SECONDS, SET_ASIDE, Placer
from notestore.sync.reading import Reader
from notestore.sync.reconciling import Round, Sides
from notestore.sync.report import Counts, Problem, Report, Tally
from notestore.sync.scanning import Tree
from notestore.sync.sending import Sender
from notestore.sync.state import STATE_FOLDER, State
from notestore.sync.transfer import Transfer

_MOST_ROUNDS = 30
_PATIENCE_SECONDS = 3.5
"""How long in all a single pass waits for files that are being written."""


class FolderAway(NotFound):
    """The folder has gone, or its drive has, since it was opened."""


class SyncedFolder:
    """It holds the folder's lock until it is closed. `folder` is the part of the workspace to sync."""

    def __init__(self, directory: str | os.PathLike[str], client: Client, folder: str | None = None) -> None:
        self.root = Path(directory).expanduser().resolve()
        self.client = client
        self.folder = folder
        self.tree = Tree(self.root)
        self.as_of = 0
        """The workspace's newest entry that a pass has seen."""
        self.again_in: float | None = None
        """The seconds after which a pass has work to do even if nothing more changes."""
        self._reader = Reader(self.tree)
        self._sender = Sender(self.tree, self._reader)
        self._home = self.root / STATE_FOLDER
        self._state: State | None = None
        self._held = ExitStack()
        self._require_apart_from_the_store()
        if not self._home.is_dir():
            # A wrong key or address leaves nothing behind.
            client(list_changes, folder=folder, limit=1)
        try:
            self._create()
            self._lock()
        except OSError as error:
            raise self._failure(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._drop_state()
        self._held.close()

    def sync(self, *, force: bool = False, progress: Progress = unwatched) -> Report:
        """Make one whole pass. With `force`, any number of missing files are deleted in the workspace."""
        self.forget()
        return self.sync_known(force=force, progress=progress, patience=_PATIENCE_SECONDS)

    def forget(self) -> None:
        """Have the next pass look at every file, and offer what was refused once more."""
        self.tree.forget()
        self._sender.forget_refusals(lasting_too=True)

    def sync_known(
        self, *, force: bool = False, progress: Progress = unwatched, patience: float = 0
    ) -> Report:
        """A pass for a caller who tells `tree` what has changed on the disk."""
        try:
            self._require_present()
            self._state = self._state or State(self._home)
            return self._pass(self._state, force, progress, patience)
        except BaseException as error:
            # What is in memory may be ahead of what happened.
            self._drop_state()
            self.tree.forget()
            if isinstance(error, OSError | sqlite3.Error):
                raise self._failure(error) from error
            raise

    def _pass(self, state: State, force: bool, progress: Progress, patience: float) -> Report:
        tally, reader = Tally(), self._reader
        placer = Placer(self.tree, reader, state, tally)
        # Before the workspace is asked, since its changes are judged against the bases.
        placer.recover()
        transfer = Transfer(self.client, state, self.folder)
        placer.who = transfer.workspace.label
        self.tree.scan()
        placer.sweep()
        sides = Sides(self.tree, reader, self._sender, state, transfer, placer, tally, progress, force, {})
        for _ in range(_MOST_ROUNDS):
            self._require_present()
            self._sender.forget_refusals()
            before = (tally.steps, state.position.cursor)
            (last := Round(sides)).run()
            if (tally.steps, state.position.cursor) != before and (
                tally.steps != before[0] or state.heads.rows
            ):
                continue
            if not (soon := [wait for wait in reader.waits.values() if wait <= patience]):
                break
            time.sleep(max(soon) + 0.01)
            patience -= max(soon)
            self.tree.forget(map(self.tree.name_for, reader.waits))
            transfer.refresh()
        else:
            reader.waits.update({head.file: 0 for head in state.heads.rows.values() if head.file} or {".": 0})
        if transfer.saw_redaction:
            placer.sweep(at_once=True)
        transfer.finish()
        self.as_of = transfer.workspace.as_of
        self.again_in = min(reader.waits.values(), default=KEPT_SECONDS if state.swaps.rows else None)
        self.tree.forget(map(self.tree.name_for, reader.waits))
        unusable = self.tree.unusable
        problems = [*filter(None, unusable.values()), *reader.problems.values(), *self._set_aside()]
        return Report(
            workspace=transfer.workspace.workspace,
            folder=transfer.workspace.folder or None,
            run=transfer.run if tally.sent else None,
            files=len(state.bases.rows),
            first_pass=transfer.first_pass,
            sent=Counts(**tally.sent),
            received=Counts(**tally.received),
            merged=tally.merged,
            conflicts=tally.conflicts,
            waiting=sorted(reader.waits),
            left_out=sorted([*last.left_out, *(name for name, problem in unusable.items() if not problem)]),
            problems=sorted(problems, key=lambda problem: problem.path),
        )

    def _set_aside(self) -> list[Problem]:
        return [
            Problem.of(
                str(Path(folder, name).relative_to(self.root)),
                "This edit was set aside and not sent, since it started from a text that is now redacted.",
                "Copy what you need into the note, without the redacted text, and delete this file.",
            )
            for folder, _, names in os.walk(self.root / SET_ASIDE)
            for name in names
            if not name.startswith(".")
        ]

    def _require_apart_from_the_store(self) -> None:
        if isinstance(self.client, LocalClient):
            data = self.client.access.store.data
            inside = data.is_relative_to(self.root) and not any(
                part.startswith(".") for part in data.relative_to(self.root).parts
            )
            if inside or self.root.is_relative_to(data):
                raise InvalidRequest(
                    f"{self.root} and the data folder {data} lie one inside the other.",
                    hint="Sync another folder, or keep the data folder elsewhere.",
                )

    def _create(self) -> None:
        if not self.root.is_dir():
            if self.root.exists() or not self.root.parent.is_dir():
                raise NotFound(
                    f"{self.root} is not a folder. Nothing was changed.",
                    hint="Check its name, and that its drive is mounted.",
                )
            self.root.mkdir(exist_ok=True)
        if not (ignore := self._home / ".gitignore").exists():
            self._home.mkdir(mode=0o700, exist_ok=True)
            ignore.write_text("*\n")
            sync_folder(self.root)

    def _lock(self) -> None:
        try:
            descriptor = self._held.enter_context(locked(self._home, wait=False))
        except BlockingIOError:
            raise Exists(
                f"Another notestore sync is at work on {self.root}.", hint="Stop it, or let it do the work."
            ) from None
        self._locked: os.stat_result | None = os.fstat(descriptor)

    def _require_present(self) -> None:
        """A drive that comes back is locked anew. Nothing is made where it was."""
        try:
            present = self._home.stat()
        except OSError:
            self.close()
            self._locked = None
            raise FolderAway(
                f"{self.root} is missing, or its {STATE_FOLDER} is. Nothing was deleted in the workspace.",
                hint="Bring back the folder or its drive. To fill it anew, start notestore sync again.",
            ) from None
        if not (self._locked and os.path.samestat(present, self._locked)):
            changed_midway = self._state is not None
            self.close()
            self._locked = None
            self._lock()
            if changed_midway:
                raise FolderAway(f"{self.root} has been replaced.", hint="Sync it again.")

    def _drop_state(self) -> None:
        if self._state:
            with suppress(sqlite3.Error):
                self._state.close()
        self._state = None

    def _failure(self, error: OSError | sqlite3.Error) -> NotestoreError:
        if isinstance(error, OSError):
            full, cause = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG), error.strerror
        elif is_damage(error):
            return Corrupt(
                f"The state in {self._home} is damaged.",
                hint="Remove that folder and sync again. A first pass deletes and overwrites nothing.",
            )
        else:
            full, cause = error.sqlite_errorcode == sqlite3.SQLITE_FULL, str(error)
        if full:
            hint = "Free some space, and the next pass goes on. Nothing is lost."
            return StorageFull(f"The disk that holds {self.root} is full.", hint=hint)
        return Busy(
            f"{self.root} could not be read or written: {cause}.", hint="Check the disk and its permissions."
        )
