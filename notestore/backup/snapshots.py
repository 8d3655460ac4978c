"""A snapshot: the list of the pieces that make up a data folder as it was. docs/backup.md has the format."""

import hashlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, ValidationError

from notestore.clocks import TOLERANCE, in_order
from notestore.control.workspaces import NAME
from notestore.errors import Corrupt, NotFound
from notestore.model import Model
from notestore.storage.blobs import Destination
from notestore.times import format_time, parse_time

_STAMP = r"\d{8}T\d{6}\.\d{3}Z"
_CHAIN = rf"{_STAMP}-[0-9a-f]{{8}}"

SNAPSHOT_FILE = rf"snapshots/({_STAMP})-([0-9a-f]{{16}})\.json"
PIECE_FILE = (
    rf"(?:control/[0-9a-f]{{16}}\.sqlite\.gz|workspaces/{NAME}/{_CHAIN}/{_STAMP}-[0-9a-f]{{16}}\.bundle)"
    r"(?:\.age)?"
)

DAMAGE_HINT = (
    "Put it back from a copy, or choose a snapshot that does not need it with --at; notestore backup --list"
    " shows them. If the data folder is well, notestore backup --full makes a whole new one."
)


class Piece(Model):
    file: Annotated[str, Field(pattern=f"^{PIECE_FILE}$")]
    size: NonNegativeInt
    sha256: str


class Bundle(Piece):
    tip: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]


class History(Model):
    """One workspace."""

    name: Annotated[str, Field(pattern=f"^{NAME}$")]
    id: str
    chain: Annotated[str, Field(pattern=f"^{_CHAIN}$")]
    """The same for as long as the history has only grown."""
    bundles: Annotated[tuple[Bundle, ...], Field(min_length=1)]
    """Each needs only those before it."""
    floor: int | None = None
    """The workspace's entry floor, which tells the snapshots before a recovery from those after it."""


class Snapshot(Model):
    format: Literal[1] = 1
    at: str
    clock: str | None = None
    """What the clock read, if that was well before the previous snapshot's time."""
    identity: str
    recipients: tuple[str, ...] = ()
    """The age public keys to which its pieces are encrypted."""
    control: Piece
    workspaces: tuple[History, ...]
    failed: tuple[str, ...] = ()
    """The workspaces that could not be read. Each is here as it was in the snapshot before, if at all."""
    pruned: tuple[str, ...] = ()
    """The workspaces that pruning has taken out of it."""

    @property
    def reading(self) -> int:
        """What the clock read when it was begun."""
        return parse_time(self.clock or self.at)

    def pieces(self) -> list[Piece]:
        return [self.control, *(bundle for history in self.workspaces for bundle in history.bundles)]


def stamp(at: int) -> str:
    """Sorts by time, and is a name that any file system takes."""
    return format_time(at).replace("-", "").replace(":", "")


def time_of(name: str) -> int:
    return parse_time(name.removeprefix("snapshots/").partition("-")[0])


def snapshot_names(destination: Destination) -> list[str]:
    """Oldest first."""
    names = []
    for file in destination.files("snapshots"):
        with suppress(ValueError):
            if re.fullmatch(SNAPSHOT_FILE, file.name) and time_of(file.name) >= 0:
                names.append(file.name)
    return names


def require_snapshots(destination: Destination) -> list[str]:
    if names := snapshot_names(destination):
        return names
    raise NotFound(
        f"{destination} holds no finished backup.", hint="Give the address that notestore backup was given."
    )


def times_begun(destination: Destination, names: list[str], now: int) -> dict[str, int]:
    """By name. Those that a wrong clock has dated after `now` get their likeliest time instead."""
    times = {name: time_of(name) for name in names}
    ahead = [name for name in names if times[name] > now + TOLERANCE]
    earliest = max((time for time in times.values() if time <= now + TOLERANCE), default=0)
    readings = [
        snapshot.reading if isinstance(snapshot, Snapshot) and snapshot.reading >= earliest else times[name]
        for name, snapshot in read_snapshots(destination, ahead)
    ]
    return times | dict(zip(ahead, in_order(readings, now), strict=True))


def choose_snapshot(
    destination: Destination, at: int | None, now: int = 0, workspace: str | None = None
) -> str:
    """The newest, or the last one begun at or before a time. With `workspace`, the last that holds it."""
    names = chosen = require_snapshots(destination)
    if at is not None:
        # A clock that is before `at` is itself wrong, and cannot judge the snapshots' times.
        times = times_begun(destination, names, now if at <= now else time_of(names[-1]))
        chosen = [name for name in names if times[name] <= at]
    if not chosen:
        raise NotFound(
            f"{destination} has no snapshot that early; its first is of {format_time(time_of(names[0]))}.",
            hint="notestore backup --list shows them all.",
        )
    if workspace is None:
        return chosen[-1]
    for name, snapshot in read_snapshots(destination, chosen[::-1]):
        if isinstance(snapshot, Corrupt):
            raise snapshot
        if any(history.name == workspace for history in snapshot.workspaces):
            return name
    raise NotFound(
        f"No snapshot in {destination}{'' if at is None else ' that early'} holds the workspace {workspace}.",
        hint="notestore backup --list --json shows what each holds.",
    )


def write_snapshot(destination: Destination, snapshot: Snapshot) -> tuple[str, int]:
    """Return its name, which holds the content's checksum, and its size."""
    content = snapshot.model_dump_json(indent=1).encode() + b"\n"
    name = f"snapshots/{stamp(parse_time(snapshot.at))}-{hashlib.sha256(content).hexdigest()[:16]}.json"
    destination.write(name, [content], len(content))
    return name, len(content)


def read_snapshot(destination: Destination, name: str) -> Snapshot:
    try:
        content = b"".join(destination.read(name))
    except FileNotFoundError:
        raise lost(name, "is missing") from None
    if not name.endswith(f"-{hashlib.sha256(content).hexdigest()[:16]}.json"):
        raise lost(name, "does not match its checksum")
    try:
        return Snapshot.model_validate_json(content)
    except ValidationError:
        message = f"{name} in the backup is not in the format that this notestore reads."
        raise Corrupt(message, hint="If a newer notestore wrote it, upgrade.", file=name) from None


def read_snapshots(destination: Destination, names: list[str]) -> Iterator[tuple[str, Snapshot | Corrupt]]:
    """In order, a few at once: a year of hourly snapshots is many round trips."""

    def attempt(name: str) -> Snapshot | Corrupt:
        try:
            return read_snapshot(destination, name)
        except Corrupt as error:
            return error

    at_once = 16
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            yield from zip(some, pool.map(attempt, some), strict=True)


def damaged(name: str, how: str) -> Corrupt:
    return Corrupt(f"{name} in the backup {how}.", hint=DAMAGE_HINT, file=name)


def lost(name: str, how: str) -> Corrupt:
    """For a file whose bytes are certainly gone, where other damage may be this machine's fault."""
    return Corrupt(f"{name} in the backup {how}.", hint=DAMAGE_HINT, file=name, lost=True)
