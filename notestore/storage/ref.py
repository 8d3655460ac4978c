"""The file in a repository that names the newest commit. It is updated the way git does it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from notestore.durable import Unplaced, sync_folder
from notestore.errors import RECOVERY_HINT, Corrupt
from notestore.spare_files import SpareFiles

BRANCH = "refs/heads/main"

_LOOSE = re.compile(rb"(?!0{40})([0-9a-f]{40})\n")
_PACKED = re.compile(rb"^([0-9a-f]{40}) refs/heads/main$", re.MULTILINE)
_GIT_PATIENCE_SECONDS = 0.5


class Ref:
    def __init__(self, repository: Path, spares: SpareFiles | None = None) -> None:
        self._spares = spares
        self._repository = repository
        self._ref = str(repository / BRANCH)
        self.folder = str((repository / BRANCH).parent)

    def read(self) -> str:
        found = None
        try:
            descriptor = os.open(self._ref, os.O_RDONLY)
        except FileNotFoundError:
            with suppress(FileNotFoundError):
                found = _PACKED.search((self._repository / "packed-refs").read_bytes())
        else:
            try:
                found = _LOOSE.fullmatch(os.read(descriptor, 64))
            finally:
                os.close(descriptor)
        if not found:
            file = f"{self._repository.name}/{BRANCH}"
            raise Corrupt(f"{file} is missing or does not name a commit.", hint=RECOVERY_HINT, file=file)
        return found[1].decode()

    def claim(self, tip: str) -> Unplaced:
        """Write git's lock file for the ref. The commit need not be durable until `advance_to`."""
        while True:
            try:
                return Unplaced(f"{self._ref}.lock", f"{tip}\n".encode(), self._spares, exclusive=True)
            except FileExistsError:
                _remove_when_stale(Path(f"{self._ref}.lock"))

    def advance_to(self, claim: Unplaced) -> None:
        claim.sync()
        if self._spares:
            self._spares.free_later(self._ref)
        claim.place(self._ref)
        self.sync()

    def sync(self) -> None:
        sync_folder(self.folder)


def _remove_when_stale(guard: Path) -> None:
    """No writer of ours is alive, so this is a dead one's, or the git program's for a moment."""
    with suppress(FileNotFoundError):
        while abs(time.time() - guard.stat().st_mtime) < _GIT_PATIENCE_SECONDS:
            time.sleep(0.01)
        guard.unlink()
