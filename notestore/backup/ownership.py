"""A destination belongs to one data folder and those recovered from it, and any other is refused."""

import re
from contextlib import suppress

from notestore.backup.lease import RUNNING, announced
from notestore.backup.snapshots import read_snapshot, snapshot_names
from notestore.control.identity import identity
from notestore.errors import Exists, InvalidRequest
from notestore.storage.blob_folder import PARTIAL, FolderDestination
from notestore.storage.blobs import Destination
from notestore.store import Store

_OWNER = "notestore-owner"
# What an empty disk, a file browser, or a first run that was killed may have put there.
_HARMLESS = re.compile(rf"lost\+found|\.DS_Store|{RUNNING}|{_OWNER}{PARTIAL}")


def claim(store: Store, destination: Destination, runner: str) -> None:
    """Refuse a destination that is another's, and mark one that is nobody's."""
    if isinstance(destination, FolderDestination) and destination.path.is_relative_to(store.data):
        raise InvalidRequest(
            f"{destination} is inside the data folder, and would be lost with it.",
            hint="Choose a folder elsewhere, best on another disk.",
        )
    ours = identity(store.control)
    if _is_marked(destination, ours):
        return
    with announced(destination, runner, alone=True):
        if not _is_marked(destination, ours):
            if isinstance(destination, FolderDestination):
                destination.make_private()
            destination.write(_OWNER, [line := f"{ours}\n".encode()], len(line))


def _is_marked(destination: Destination, ours: str) -> bool:
    """False where it is free to be marked as ours."""
    top, mark = destination.top(), None
    with suppress(FileNotFoundError):
        mark = re.fullmatch(rb"([0-9a-f]{32})\n", b"".join(destination.read(_OWNER)))
    if mark:
        owner = mark[1].decode()
    elif names := snapshot_names(destination):
        owner = read_snapshot(destination, names[-1]).identity
    elif foreign := [name for name in top if not _HARMLESS.fullmatch(name)]:
        raise Exists(
            f"{destination} is not a notestore backup, and is not empty: it holds {foreign[0]}.",
            hint="Choose an empty or new folder or prefix.",
        )
    else:
        return False
    if owner != ours:
        raise Exists(
            f"{destination} holds the backup of another data folder.",
            hint="Check --data, or choose another destination. To get that backup's notes: notestore recover",
        )
    return bool(mark)
