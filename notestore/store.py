"""A data folder. Any number of processes may have the same one open."""

import math
import os
import secrets
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import SecretStr

from notestore.backends.local import LocalBackend
from notestore.control.connections import Connections
from notestore.control.keys import KeyRecord, Keys
from notestore.control.orgs import Orgs
from notestore.control.rates import RateLimit
from notestore.control.workspaces import Plan, WorkspaceRecord, Workspaces
from notestore.errors import InvalidRequest, NotFound, Unauthorized, storage_failure
from notestore.monitor import Monitor
from notestore.scratch import scratch_folder, sweep
from notestore.settings import Settings
from notestore.storage.log import Log
from notestore.times import Clock, system_clock
from notestore.workspace.caller import MAINTENANCE, Caller, Context
from notestore.workspace.draft import Draft
from notestore.workspace.pool import Pool, default_size
from notestore.workspace.view import View
from notestore.workspace.workspace import Workspace

if TYPE_CHECKING:
    from notestore.backends.cluster import ClusterBackend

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
        self._background = ThreadPoolExecutor(2, thread_name_prefix="notestore-packer")
        self.cluster: ClusterBackend | None = None
        if settings.database_url:
            self.cluster = _cluster_backend()(self.data, settings, self._background)
        self.backend = self.cluster or LocalBackend(self.data)
        self.control = self.backend.control
        self.last_memo: tuple[float, dict[object, Any]] = (-math.inf, {})
        """For event loops: when one last began to ask for the control tables' memo, and what it got."""
        self.workspaces = Workspaces(self.control)
        self.orgs = Orgs(self.control)
        self.keys = Keys(self.control)
        self.credential = settings.operator_key or SecretStr(secrets.token_hex())
        """Seals the replies kept for callers who show no secret of their own."""
        self.leases = self.backend.leases
        self._pool = Pool(settings.open_workspaces or default_size(shared=self.cluster is not None))
        self._finish_deletions()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the writes and the packing that are under way."""
        self._pool.close()
        self._background.shutdown()
        self.backend.close()

    def access(self, name: str, caller: Caller | None = None) -> "Access":
        """With no caller, as the OS user, with a master's rights."""
        return Access(self, self.workspaces.named(name), caller or Caller.local(), is_use=True)

    def unattended(self, record: WorkspaceRecord) -> "Access":
        """For the periodic jobs, which do not keep a workspace from expiring."""
        return Access(self, record, MAINTENANCE)

    def authenticate(
        self,
        secret: str,
        name: str | None = None,
        context: Context | None = None,
        memo: dict[object, Any] | None = None,
    ) -> "Access":
        """With no name, or `-`, the key picks the workspace. `memo` is the control tables', if at hand."""
        memo = self.control.memo() if memo is None else memo
        if (known := memo.get(secret)) is None:
            known = memo[secret] = self._known(self.keys.by_secret(secret), secret)
        return self._admit(known, name, context)

    def authenticate_connection(self, token: str, resource: str, context: Context | None = None) -> "Access":
        """An OAuth access token is good for one resource, with no more than its maker's present rights."""
        found = Connections(self.control).by_access_token(token, self.clock())
        key = self.keys.by_prefix(found.prefix) if found and found.resource == resource else None
        return self.admit(key and self.keys.in_effect(key), None, context, token)

    def admit(
        self,
        key: KeyRecord | None,
        name: str | None = None,
        context: Context | None = None,
        credential: str | None = None,
    ) -> "Access":
        """`credential` is the secret that led to the key, such as a sign-in's."""
        return self._admit(self._known(key, credential), name, context)

    def _known(self, key: KeyRecord | None, credential: str | None) -> "_KnownKey":
        if key:
            with suppress(NotFound):
                return _KnownKey(
                    key, self.workspaces.get(key.workspace), Caller.of_key(key, None, credential)
                )
        raise _unauthorized()

    def _admit(self, known: "_KnownKey", name: str | None, context: Context | None) -> "Access":
        key, record, caller = known.key, known.record, known.caller
        if not key.is_valid(now := self.clock()) or name not in (None, "-", record.name):
            raise _unauthorized()
        self.workspaces.note_use(record, now)
        if caller.context != context:
            caller = known.caller = caller._replace(context=context)
        return Access(self, record, caller, True, now, key.expires)

    @cached_property
    def rate_limit(self) -> RateLimit | None:
        """For the ways in that take a key. Spending may wait for another process."""
        per_minute = self.settings.requests_per_minute
        return self.backend.rate_limit(per_minute) if per_minute else None

    def missing_workspaces(self) -> list[str]:
        """Those whose repository is not there, as when a volume did not mount."""
        missing = self.backend.missing(self.workspaces.all())
        # One that was deleted meanwhile is meant to be gone.
        return [each.name for each in self.workspaces.all() if each.id in missing] if missing else []

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder on the same file system as the workspaces, removed afterwards."""
        return scratch_folder(self.data / "scratch")

    def sweep_scratch(self) -> None:
        """Remove what killed processes left."""
        sweep(self.data / "scratch")

    def log(self, record: WorkspaceRecord) -> Log:
        """A workspace's log, without the cost of opening the workspace."""
        return self.backend.log(record)

    def open(self, record: WorkspaceRecord) -> Workspace:
        return self._pool.get(record, self._open)

    def is_open(self, workspace: str) -> bool:
        return workspace in self._pool

    def let_go(self, workspace: str) -> None:
        """Its files are closed once the requests under way have ended."""
        self._pool.forget(workspace)

    def let_go_of_unused(self) -> None:
        """Close the workspaces that have not been used since the last call."""
        self._pool.close_unused()

    def _open(self, record: WorkspaceRecord) -> Workspace:
        return Workspace(
            self.data,
            record,
            self.workspaces,
            self.settings,
            self.clock,
            self._background,
            self.monitor,
            self.log(record),
        )

    def create_workspace(self, name: str, plan: Plan = "pro", org: str | None = None) -> WorkspaceRecord:
        self._finish_deletions()
        with self.control.transaction():
            record = self.workspaces.add(name, plan, org, self.clock())
            self.backend.create(record)
        return record

    def delete_workspace(self, record: WorkspaceRecord, *, if_expired: bool = False) -> bool:
        with ExitStack() as held:
            with suppress(FileNotFoundError):
                held.enter_context(self.log(record).lock())
            with self.control.transaction():
                if not self.workspaces.get(record.id).expired and if_expired:
                    return False
                # Every later writer finds this mark before it touches a file.
                self.workspaces.mark_deleting(record.id)
        self.let_go(record.id)
        self.leases.forget(record.id)
        self._finish_deletions()
        return True

    def _finish_deletions(self) -> None:
        if not self.workspaces.deleting():
            return
        # Files are only moved inside the transaction. The slow removal comes after it.
        with self.scratch() as discarded, self.control.transaction():
            for name in self.workspaces.deleting():
                self.backend.discard(name, discarded)
                self.workspaces.forget(name)


@dataclass(slots=True)
class _KnownKey:
    key: KeyRecord
    record: WorkspaceRecord
    caller: Caller
    """That of its last request. The next is likely to come from the same client."""


@dataclass(slots=True)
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
    latest: str | None = None
    """In a cluster, the log's head as it was asked for after the request arrived."""
    arrived: float = math.inf
    """On one machine, when the request arrived at an event loop. A look that began later is fresh enough."""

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
        return self.workspace.glance(self._recent(), self.caller, look, self.latest)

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


def _cluster_backend() -> "type[ClusterBackend]":
    try:
        from notestore.backends.cluster import ClusterBackend
    except ModuleNotFoundError as error:
        raise InvalidRequest(
            f"NOTESTORE_DATABASE_URL is set, but {error.name} is not installed.",
            hint="Install notestore with its extra cluster.",
        ) from None
    return ClusterBackend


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
