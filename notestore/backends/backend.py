"""What a store needs of the place that holds its truth: one machine's disk, or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from notestore.control.database import Control
from notestore.control.rates import RateLimit
from notestore.control.workspaces import WorkspaceRecord
from notestore.durable import sync_folder
from notestore.spare_files import SpareFiles
from notestore.storage.leases import Leases
from notestore.storage.log import Log
from notestore.workspace.workspace import repository_path

__all__ = ["NODE_MARKER", "Backend", "repository_path"]

NODE_MARKER = "cluster"
"""The file that makes a data folder a node's cache. It holds the cluster's id."""


class Backend(ABC):
    control: Control
    leases: Leases

    def __init__(self, data: Path) -> None:
        self.data = data
        _prepare(data)
        self.spares = SpareFiles(data / "workspaces")

    @abstractmethod
    def log(self, record: WorkspaceRecord) -> Log: ...

    @abstractmethod
    def create(self, record: WorkspaceRecord) -> None:
        """Start a workspace's log, inside the control transaction that adds its record."""

    @abstractmethod
    def discard(self, name: str, scratch: Path) -> None:
        """End a log, in the transaction that removes its record. What is slow to remove goes to `scratch`."""

    @abstractmethod
    def missing(self, records: Iterable[WorkspaceRecord]) -> set[str]:
        """The ids of those whose log is not there."""

    @abstractmethod
    def rate_limit(self, per_minute: int) -> RateLimit: ...

    def close(self) -> None:
        self.spares.close()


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
