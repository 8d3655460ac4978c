"""The lock and the ref: the only state of a workspace that is ever changed in place."""

import os
import re
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from notestore.durable import Unplaced, is_locked, locked, sync_folder
from notestore.errors import Corrupt
from notestore.git.objects import RECOVERY_HINT

BRANCH = "refs/heads/main"

_LOOSE = re.compile(rb"(?!0{40})([0-9a-f]{40})\n")
_PACKED = re.compile(rb"^([0-9a-f]{40}) refs/heads/main$", re.MULTILINE)
_GIT_PATIENCE_SECONDS = 0.5


class Head:
    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._ref = str(repository / BRANCH)
        self._folder = str((repository / BRANCH).parent)

    def lock(self) -> AbstractContextManager[int]:
        """Held by whoever writes to the repository or its index."""
        return locked(self._repository)

    def publishing(self) -> AbstractContextManager[int]:
        """Held, inside `lock`, while the ref is ahead of the index by changes not yet acknowledged."""
        return locked(self._folder)

    def is_publishing(self) -> bool:
        return is_locked(self._folder)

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

    def advance(self, tip: str) -> None:
        """Point the branch at a commit whose objects are durable. The caller holds `lock`."""
        with self.claim(tip) as claim:
            self.advance_to(claim)

    def claim(self, tip: str) -> Unplaced:
        """The first half of `advance`: git's lock on the ref. The objects need not be durable yet."""
        while True:
            try:
                return Unplaced(f"{self._ref}.lock", f"{tip}\n".encode(), exclusive=True)
            except FileExistsError:
                _outwait(Path(f"{self._ref}.lock"))

    def advance_to(self, claim: Unplaced) -> None:
        claim.sync()
        claim.place(self._ref)
        self.sync()

    def sync(self) -> None:
        sync_folder(self._folder)


def _outwait(guard: Path) -> None:
    """No writer of ours is alive, so this is a dead one's, or the git program's for a moment."""
    with suppress(FileNotFoundError):
        while abs(time.time() - guard.stat().st_mtime) < _GIT_PATIENCE_SECONDS:
            time.sleep(0.01)
        guard.unlink()
