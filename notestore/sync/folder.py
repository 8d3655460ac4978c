"""A plain folder that is kept the same as a workspace, one pass at a time."""

import errno
import os
import sqlite3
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
from notestore.sync.passes import Pass
from notestore.sync.reading import Reader
from notestore.sync.report import Report
from notestore.sync.scanning import Tree
from notestore.sync.sending import Sender
from notestore.sync.state import STATE_FOLDER, State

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
        self._locked: os.stat_result | None = None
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
        self._locked = None

    def sync(self, *, force: bool = False, progress: Progress = unwatched) -> Report:
        """Make one whole pass. With `force`, any number of missing files are deleted in the workspace."""
        self.forget()
        return self.sync_known(force=force, progress=progress, patience=_PATIENCE_SECONDS)

    def forget(self) -> None:
        """Have the next pass look at every file, and offer what was refused once more."""
        self.tree.forget_all()
        self._sender.forget_refusals(lasting_too=True)

    def sync_known(
        self, *, force: bool = False, progress: Progress = unwatched, patience: float = 0
    ) -> Report:
        """A pass for a caller who tells `tree` what has changed on the disk."""
        try:
            self._require_present()
            self._state = self._state or State(self._home)
            current = Pass(self.tree, self._reader, self._sender, self._state, self.client, self.folder)
            report = current.run(self._require_present, force=force, progress=progress, patience=patience)
            self.as_of, self.again_in = current.as_of, current.again_in
            return report
        except BaseException as error:
            # What is in memory may be ahead of what happened.
            self._drop_state()
            self.tree.forget_all()
            if isinstance(error, OSError | sqlite3.Error):
                raise self._failure(error) from error
            raise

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
        self._locked = os.fstat(descriptor)

    def _require_present(self) -> None:
        """A drive that comes back is locked anew. Nothing is made where it was."""
        try:
            present = self._home.stat()
        except OSError:
            self.close()
            raise FolderAway(
                f"{self.root} is missing, or its {STATE_FOLDER} is. Nothing was deleted in the workspace.",
                hint="Bring back the folder or its drive. To fill it anew, start notestore sync again.",
            ) from None
        if not (self._locked and os.path.samestat(present, self._locked)):
            changed_midway = self._state is not None
            self.close()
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
