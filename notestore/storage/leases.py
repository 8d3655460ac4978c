"""Leases: the sole right to do a named job, such as a workspace's import, among all processes of a store."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import Event

from notestore.storage.file_locks import locked


class Leases(ABC):
    @abstractmethod
    def hold(self, job: str, workspace: str = "store", *, wait: bool = True) -> AbstractContextManager[Event]:
        """`workspace` is an id. Without `wait`, raises BlockingIOError if someone else holds the lease.

        The event is set if the lease is lost, as by a node that was paused for long.
        """

    @abstractmethod
    def forget(self, workspace: str) -> None:
        """Remove the leases of a workspace that has been deleted."""


class LocalLeases(Leases):
    """Among the processes of one machine."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "locks"

    @contextmanager
    def hold(self, job: str, workspace: str = "store", *, wait: bool = True) -> Iterator[Event]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with locked(self._folder / f"{workspace}.{job}", wait=wait, create=True):
            yield Event()

    def forget(self, workspace: str) -> None:
        for file in self._folder.glob(f"{workspace}.*"):
            file.unlink(missing_ok=True)
