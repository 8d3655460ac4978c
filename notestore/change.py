"""What one commit records. Git holds these as trailers, the index as rows."""

import secrets
from typing import Literal, NamedTuple

from notestore.clocks import TOLERANCE
from notestore.paths import Kind, kind_of, printed
from notestore.value import value

Op = Literal["add", "update", "delete", "move", "correct", "redact", "reload", "expire"]
ActorKind = Literal["user", "apiKey", "mcp", "sync", "webhook"]

_BREAKS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ")
_ID_LETTERS = b"0123456789abcdefghjkmnpqrstvwxyz" * 8


def one_line(text: str) -> str:
    """Make text safe as a trailer's value, a line of the text form, or a row on a terminal."""
    return (text if text.isprintable() else text.translate(_BREAKS)).strip()


def fitted(text: str, limit: int) -> str:
    """One line of at most `limit` characters. For git's subjects and names, which are cut, not refused."""
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_bytes(12).translate(_ID_LETTERS).decode()}"


class Blob(NamedTuple):
    oid: str
    size: int


class Actor(NamedTuple):
    kind: ActorKind
    label: str
    prefix: str
    via: str | None = None
    trigger: str | None = None


@value
class Revision:
    """One state of one note or attachment, and the entry that made it."""

    entry: int
    op: Op
    note: str
    seq: int
    file: str
    blob: Blob | None
    """None for a tombstone, and for a thinned revision."""
    origin: str | None = None
    """The file of the revision before, where that is another one."""
    restored: int | None = None
    """The `seq` that this one went back to, taking back all between; 0 is before the first."""
    undoes: tuple[int, ...] = ()
    """The `seq` of each revision that this one took out."""
    thinned: bool = False

    @property
    def tombstone(self) -> bool:
        return self.op == "delete"

    @property
    def path(self) -> str:
        return printed(self.file)

    @property
    def kind(self) -> Kind:
        return kind_of(self.file)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.file, self.origin) if self.origin else (self.file,)


@value
class Remark:
    """An entry that makes no revision, such as a correction that is opened or resolved."""

    entry: int
    op: Op
    note: str | None = None
    seq: int | None = None
    file: str | None = None
    correction: str | None = None
    blob: Blob | None = None
    """The correction's text; None resolves it."""
    thinned: bool = False

    @property
    def files(self) -> tuple[str, ...]:
        return (self.file or "",)


class Receipt(NamedTuple):
    """An idempotency key's digest, its request's digest, and the sealed reply to repeat."""

    key: str
    payload: str
    reply: str


@value
class Header:
    """Who made a change, when and why."""

    id: str
    time: int
    actor: Actor
    reason: str
    run: str | None = None
    context: str | None = None
    """The caller's address and user agent, sealed."""
    rollback: str | None = None
    """For a rollback, its selector as JSON."""
    source: str | None = None
    """For an import, what it replayed."""
    approved_by: Actor | None = None
    """For a proposal, who accepted it."""


@value
class Change:
    header: Header
    entries: tuple[Revision | Remark, ...]
    receipt: Receipt | None = None
    pushed: str | None = None
    """For a push, the pushed commit, which is the second parent."""
    retired: tuple[str, ...] = ()
    """The pushed commits, once a rewrite has dropped them."""
    clock: int | None = None
    """What the clock read, if that was well before the parent's time, which the change then got instead."""

    @property
    def reading(self) -> int:
        """What the clock read when the change was made."""
        return self.header.time if self.clock is None else self.clock

    def is_misdated(self, now: int) -> bool:
        return self.clock is not None or self.header.time > now + TOLERANCE
