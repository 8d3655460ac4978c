"""A data folder. Any number of processes may have the same one open."""

import os
import secrets
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from pydantic import SecretStr

from notestore.control.database import Control
from notestore.control.keys import KeyRecord, Keys
from notestore.control.orgs import Orgs
from notestore.control.rates import RateLimit
from notestore.control.workspaces import Plan, WorkspaceRecord, Workspaces
from notestore.durable import sync_folder
from notestore.errors import InvalidRequest, NotFound, Unauthorized, storage_failure
from notestore.git.repository import adopt_repository, create_repository
from notestore.monitor import Monitor
from notestore.scratch import scratch_folder, sweep
from notestore.settings import Settings
from notestore.storage.leases import Leases
from notestore.storage.log import Log
from notestore.times import Clock, system_clock
from notestore.workspace.caller import MAINTENANCE, Caller, Context
from notestore.workspace.draft import Draft
from notestore.workspace.pool import Pool
from notestore.workspace.view import View
from notestore.workspace.workspace import Workspace, repository_path

T = TypeVar("T")

_MOMENT_MS = 1000


class Store:
    def __init__(
        self, settings: Settings, clock: Clock = system_clock, monitor: Monitor | None = None
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.monitor = monitor or Monitor()
        self.data = settings.data.expanduser().resolve()
        _require_usable(self.data)
        _prepare(self.data)
        self.control = Control(self.data / "control.sqlite")
        self.workspaces = Workspaces(self.control)
        self.orgs = Orgs(self.control)
        self.keys = Keys(self.control)
        self.credential = settings.operator_key or SecretStr(secrets.token_hex())
        """Seals the replies kept for callers who show no secret of their own."""
        self.leases = Leases(self.data)
        self._pool = Pool(settings.open_workspaces)
        self._background = ThreadPoolExecutor(2, thread_name_prefix="notestore-packer")
        self._finish_deletions()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the writes and the packing that are under way."""
        self._pool.close()
        self._background.shutdown()

    def access(self, name: str, caller: Caller | None = None) -> "Access":
        """With no caller, as the OS user, with a master's rights."""
        return Access(self, self.workspaces.named(name), caller or Caller.local(), is_use=True)

    def unattended(self, record: WorkspaceRecord) -> "Access":
        """For the periodic jobs, which do not keep a workspace from expiring."""
        return Access(self, record, MAINTENANCE)

    def authenticate(self, secret: str, name: str | None = None, context: Context | None = None) -> "Access":
        """With no name, or `-`, the key picks the workspace."""
        memo = self.control.memo()
        if (known := memo.get(secret)) is None:
            known = memo[secret] = self._with_workspace(self.keys.by_secret(secret))
        key, record = known
        return self._admit(key, record, name, context, secret)

    def admit(
        self,
        key: KeyRecord | None,
        name: str | None = None,
        context: Context | None = None,
        credential: str | None = None,
    ) -> "Access":
        """`credential` is the secret that led to the key, such as a sign-in's."""
        return self._admit(*self._with_workspace(key), name, context, credential)

    def _with_workspace(self, key: KeyRecord | None) -> tuple[KeyRecord, WorkspaceRecord]:
        if key:
            with suppress(NotFound):
                return key, self.workspaces.get(key.workspace)
        raise _unauthorized()

    def _admit(
        self,
        key: KeyRecord,
        record: WorkspaceRecord,
        name: str | None,
        context: Context | None,
        credential: str | None,
    ) -> "Access":
        if not key.is_valid(now := self.clock()) or name not in (None, "-", record.name):
            raise _unauthorized()
        self.workspaces.note_use(record, now)
        caller = Caller.of_key(key, context, credential)
        return Access(self, record, caller, is_use=True, admitted=now, expires=key.expires)

    @cached_property
    def rate_limit(self) -> RateLimit | None:
        """For the ways in that take a key. Spending may wait for another process."""
        per_minute = self.settings.requests_per_minute
        return RateLimit(self.data / "rates.sqlite", per_minute) if per_minute else None

    def missing_workspaces(self) -> list[str]:
        """Those whose repository is not there, as when a volume did not mount."""
        names = [each.name for each in self.workspaces.all()]
        missing = {name for name in names if not repository_path(self.data, name).is_dir()}
        # One that was deleted meanwhile is meant to be gone.
        return [each.name for each in self.workspaces.all() if each.name in missing] if missing else []

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder on the same file system as the workspaces, removed afterwards."""
        return scratch_folder(self.data / "scratch")

    def sweep_scratch(self) -> None:
        """Remove what killed processes left."""
        sweep(self.data / "scratch")

    def log(self, workspace: str) -> Log:
        """A workspace's log, without the cost of opening the workspace."""
        return Log(repository_path(self.data, workspace))

    def open(self, record: WorkspaceRecord) -> Workspace:
        return self._pool.get(record, self._open)

    def _open(self, record: WorkspaceRecord) -> Workspace:
        return Workspace(
            self.data, record, self.workspaces, self.settings, self.clock, self._background, self.monitor
        )

    def create_workspace(self, name: str, plan: Plan = "pro", org: str | None = None) -> WorkspaceRecord:
        """A repository of that name that no workspace owns is adopted: its history is never written over."""
        self._finish_deletions()
        with self.control.transaction():
            record = self.workspaces.add(name, plan, org, self.clock())
            if (path := repository_path(self.data, name)).exists():
                adopt_repository(path)
            else:
                create_repository(path)
            # Also for an adopted one, whose maker may have died before this.
            sync_folder(path.parent)
        return record

    def delete_workspace(self, record: WorkspaceRecord, *, if_expired: bool = False) -> bool:
        with ExitStack() as held:
            with suppress(FileNotFoundError):
                held.enter_context(self.log(record.name).lock())
            with self.control.transaction():
                if not self.workspaces.get(record.id).expired and if_expired:
                    return False
                # Every later writer finds this mark before it touches a file.
                self.workspaces.mark_deleting(record.id)
        self._pool.forget(record)
        self.leases.forget(record.id)
        self._finish_deletions()
        return True

    def _finish_deletions(self) -> None:
        if not self.workspaces.deleting():
            return
        # Files are only moved inside the transaction. The slow removal comes after it.
        with self.scratch() as discarded, self.control.transaction():
            for name in self.workspaces.deleting():
                for path in (repository_path(self.data, name), *(self.data / "index").glob(f"{name}.*")):
                    with suppress(FileNotFoundError):
                        path.rename(discarded / path.name)
                sync_folder(self.data / "workspaces")
                self.workspaces.forget(name)


@dataclass(frozen=True, slots=True)
class Access:
    """One caller's door to one workspace. Every operation goes through one."""

    store: Store
    record: WorkspaceRecord
    caller: Caller
    is_use: bool = False
    """Its reads and writes keep the workspace from expiring."""
    admitted: int = 0
    """When a key was checked, and its use noted."""
    expires: int | None = None
    """When that key stops working."""

    @property
    def workspace(self) -> Workspace:
        return self.store.open(self.record)

    def read(self, look: Callable[[View], T]) -> T:
        try:
            return self.workspace.read(self._current(), self.caller, look)
        except (OSError, sqlite3.Error) as error:
            raise storage_failure(error) from error

    def glance(self, look: Callable[[View], T]) -> T:
        """Like `read`, for an event loop: raises NotQuick where that would take any time."""
        return self.workspace.glance(self._recent(), self.caller, look)

    def submit(self, plan: Callable[[Draft], T]) -> Future[T]:
        self._recent()
        return self.workspace.submit(self.caller, plan)

    def write(self, plan: Callable[[Draft], T]) -> T:
        """Return what `plan` does, once its change is durable. It may be called again after a failure."""
        return self.workspace.wait(self.submit(plan))

    def _recent(self) -> WorkspaceRecord:
        """Spares a request that was admitted a moment ago a second look at the control database."""
        return self.record if 0 <= self.store.clock() - self.admitted < _MOMENT_MS else self._current()

    def _current(self) -> WorkspaceRecord:
        record = self.store.workspaces.get(self.record.id)
        if self.is_use:
            self.store.workspaces.note_use(record, self.store.clock())
        return record


def _unauthorized() -> Unauthorized:
    return Unauthorized(
        "The key is missing, wrong, revoked, expired, or not for this workspace.",
        hint="Send Authorization: Bearer <key>. To get one: notestore key create --label NAME",
    )


def _require_usable(data: Path) -> None:
    nearest = next(each for each in (data, *data.parents) if os.access(each, os.F_OK))
    if not nearest.is_dir():
        cause, hint = f"{nearest} is a file", "Name a folder"
    elif not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        cause, hint = f"this user cannot write in {nearest}", "Run this as its owner, or name another"
    else:
        return
    message = f"Cannot use the data folder: {cause}."
    raise InvalidRequest(message, hint=f"{hint} with --data or NOTESTORE_DATA.")


def _prepare(data: Path) -> None:
    """A folder that holds other things keeps its mode; all that we put in it is private anyway."""
    if (data / "workspaces").is_dir():
        return
    new = [folder for folder in data.parents if not folder.exists()]
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(data.iterdir()):
        data.chmod(0o700)
    for folder in (data, *new):
        sync_folder(folder.parent)
    # This comes last, since it says that the rest is done. Making control.sqlite syncs its name.
    (data / "workspaces").mkdir(mode=0o700, exist_ok=True)
