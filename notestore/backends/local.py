"""A store on one machine: SQLite, repositories and file locks, all in the data folder."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from notestore.backends.backend import NODE_MARKER, Backend, repository_path
from notestore.control.database import ControlFile
from notestore.control.rates import RateFile, RateLimit
from notestore.control.workspaces import WorkspaceRecord, Workspaces
from notestore.durable import sync_folder
from notestore.errors import InvalidRequest
from notestore.git.program import run_git
from notestore.git.repository import adopt_repository, create_repository
from notestore.storage.leases import LocalLeases
from notestore.storage.log import Log


def _may_have_changes(repository: Path) -> bool:
    try:
        return bool(run_git(repository, "rev-list", "--max-count=1", "--min-parents=1", "--all"))
    except subprocess.CalledProcessError:
        # It is damaged. The first request to it names the file.
        return True


class LocalBackend(Backend):
    def __init__(self, data: Path) -> None:
        if os.path.exists(data / NODE_MARKER):
            raise InvalidRequest(
                f"{data} is the cache of a cluster's node, and not a store.",
                hint="Set NOTESTORE_DATABASE_URL and NOTESTORE_OBJECTS_URL, or name another data folder.",
            )
        super().__init__(data)
        self.control = ControlFile(data / "control.sqlite")
        self.leases = LocalLeases(data)

    def log(self, record: WorkspaceRecord) -> Log:
        return Log(repository_path(self.data, record.name), self.spares)

    def create(self, record: WorkspaceRecord) -> None:
        """A repository of that name that no workspace owns is adopted: its history is never written over."""
        if (path := repository_path(self.data, record.name)).exists():
            adopt_repository(path)
            # A clone may be older than the workspace that it was taken from.
            if _may_have_changes(path):
                Workspaces(self.control).raise_floor(record.id, 0, record.created, record.created)
        else:
            create_repository(path)
        # Also for an adopted one, whose maker may have died before this.
        sync_folder(path.parent)

    def discard(self, name: str, scratch: Path) -> None:
        for path in (repository_path(self.data, name), *(self.data / "index").glob(f"{name}.*")):
            with suppress(FileNotFoundError):
                path.rename(scratch / path.name)
        sync_folder(self.data / "workspaces")

    def missing(self, records: Iterable[WorkspaceRecord]) -> set[str]:
        return {each.id for each in records if not repository_path(self.data, each.name).is_dir()}

    def rate_limit(self, per_minute: int) -> RateLimit:
        return RateFile(self.data / "rates.sqlite", per_minute)
