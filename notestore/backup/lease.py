"""Keeping runs out of one another's way.

Runs from one data folder queue on an OS lock. Those from two, such as a machine and its recovered copy,
share nothing but the destination, so each announces itself there and then looks for the others. Backups
only add files with names of their own, and may overlap; whoever removes files must be alone.
"""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from notestore.durable import opened
from notestore.errors import Busy, NotestoreError
from notestore.progress import Progress
from notestore.storage.blobs import Destination
from notestore.storage.leases import LocalLeases

RUNNING = "running"

_RENEW_SECONDS = 60
_EXPIRY_MINUTES = 15


@contextmanager
def backup_lease(data: Path, progress: Progress) -> Iterator[str]:
    """Wait for this data folder's other runs. Gives a name for the folder that no copy of it has."""
    progress("Waiting for another backup", 0, None)
    with LocalLeases(data).hold("backup"), opened(data / "backup.lock", os.O_RDWR | os.O_CREAT) as file:
        if not (token := os.read(file, 8)):
            os.write(file, token := secrets.token_bytes(8))
        yield f"{token.hex()}-{os.fstat(file).st_ino}"


@contextmanager
def announced(destination: Destination, runner: str, *, alone: bool) -> Iterator[None]:
    """Inside `backup_lease`, so any earlier notice of this runner's is that of a killed run."""
    notice = f"{RUNNING}/{runner}.{'alone' if alone else 'adding'}"
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(_RENEW_SECONDS):
            with suppress(OSError, NotestoreError):
                destination.write(notice, [], 0)

    destination.write(notice, [], 0)
    renewer = threading.Thread(target=renew, name="notestore-backup-notice", daemon=True)
    renewer.start()
    try:
        _require_no_rival(destination, runner, notice, alone)
        yield
    finally:
        finished.set()
        renewer.join()
        # A notice that stays expires, and this failure must not hide the one that led here.
        with suppress(OSError, NotestoreError):
            destination.remove([notice])


def _require_no_rival(destination: Destination, runner: str, notice: str, alone: bool) -> None:
    others = {file.name: file.modified for file in destination.files(RUNNING)}
    # Both times are the destination's, so the machines' clocks need not agree.
    expired = others.pop(notice, 0) - _EXPIRY_MINUTES * 60
    dead = {name for name, at in others.items() if at < expired or name.startswith(f"{RUNNING}/{runner}.")}
    destination.remove(dead)
    for name in others.keys() - dead:
        if alone or name.endswith(".alone"):
            raise Busy(
                f"Another data folder is using {destination}: see {name} there.",
                hint=f"Try again when it has finished. If it was killed, wait {_EXPIRY_MINUTES} minutes.",
            )
