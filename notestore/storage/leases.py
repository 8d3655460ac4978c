"""Leases: the sole right to do a named job, such as a workspace's import, among all processes of a store."""

from contextlib import AbstractContextManager
from pathlib import Path

from notestore.storage.file_locks import locked


class Leases:
    def __init__(self, data: Path) -> None:
        self._folder = data / "locks"

    def hold(
        self, job: str, workspace: str = "store", *, wait: bool = True
    ) -> AbstractContextManager[object]:
        """`workspace` is an id. Without `wait`, raises BlockingIOError if someone else holds the lease."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return locked(self._folder / f"{workspace}.{job}", wait=wait, create=True)

    def forget(self, workspace: str) -> None:
        """Remove the leases of a workspace that has been deleted."""
        for file in self._folder.glob(f"{workspace}.*"):
            file.unlink(missing_ok=True)
