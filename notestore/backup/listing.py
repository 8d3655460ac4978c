"""What a destination holds."""

from notestore.backup.snapshots import read_snapshots, require_snapshots, time_of
from notestore.errors import Corrupt
from notestore.model import Model
from notestore.storage.blobs import Destination
from notestore.times import format_time


class Listed(Model):
    at: str
    workspaces: list[str]
    bytes: int
    """What a recovery would read. Snapshots share most of it."""
    encrypted: bool = False
    problem: str | None


class Listing(Model):
    items: list[Listed]


def list_snapshots(source: Destination) -> Listing:
    """Oldest first. Their pieces are not read."""
    items = []
    for name, snapshot in read_snapshots(source, require_snapshots(source)):
        at = format_time(time_of(name))
        if isinstance(snapshot, Corrupt):
            items.append(Listed(at=at, workspaces=[], bytes=0, problem=snapshot.message))
            continue
        lacks = {"Could not read": snapshot.failed, "Pruned of": snapshot.pruned}
        problems = [f"{how} {', '.join(names)}." for how, names in lacks.items() if names]
        problems += [f"The clock read {snapshot.clock}."] if snapshot.clock else []
        items.append(
            Listed(
                at=at,
                workspaces=[history.name for history in snapshot.workspaces],
                bytes=sum(piece.size for piece in snapshot.pieces()),
                encrypted=bool(snapshot.recipients),
                problem=" ".join(problems) or None,
            )
        )
    return Listing(items=items)
