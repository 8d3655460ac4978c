"""The folders that this machine has backed up to. If one is empty now, its disk may not be mounted."""

import hashlib
import os
from pathlib import Path

from notestore.errors import InvalidRequest
from notestore.storage.blob_folder import FolderDestination
from notestore.storage.blobs import Destination


def require_still_there(data: Path, destination: Destination) -> None:
    if (mark := _mark(data, destination)) and mark.exists() and not destination.top():
        raise InvalidRequest(
            f"{destination} held a backup of this data folder, and is now empty or missing.",
            hint="Check that its disk is mounted. To start a new backup there, add --full.",
        )


def remember(data: Path, destination: Destination) -> None:
    if mark := _mark(data, destination):
        mark.parent.mkdir(mode=0o700, exist_ok=True)
        mark.touch(mode=0o600)


def _mark(data: Path, destination: Destination) -> Path | None:
    if not isinstance(destination, FolderDestination):
        return None
    return data / "backup-folders" / hashlib.sha256(os.fsencode(destination.path)).hexdigest()[:32]
