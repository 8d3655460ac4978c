"""The log for a cluster. PostgreSQL holds it, and the repository is only this node's copy.

`head` is the copy's. `latest` and `pull` ask the database.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from notestore.errors import Busy, Corrupt, NotFound
from notestore.spare_files import SpareFiles
from notestore.storage.log import Log, NewPacks
from notestore.storage.node_cache import POSITION, NodeCache
from notestore.storage.packs import Pack, Packs, Span
from notestore.storage.postgres import Connection, Database

HEAD = "SELECT generation, seq, tip FROM heads WHERE workspace = %s"
LOCK = " FOR NO KEY UPDATE"
EXPECTED = " AND generation = %(generation)s AND seq = %(seq)s"
"""With LOCK, the fence: a node that has lost its lock, or has planned on an old head, appends nothing."""

_ATTEMPTS = 5
_COMPACT_EVERY = 64
_SINCE = """
SELECT h.generation, h.seq, h.tip, p.id, p.first_seq, p.base, p.name, p.size, p.object,
    CASE WHEN p.size < 65536 THEN p.body END, CASE WHEN p.size < 65536 THEN p.idx END
FROM heads h LEFT JOIN packs p ON p.workspace = h.workspace
    AND p.seq > CASE WHEN h.generation = %(generation)s THEN %(seq)s ELSE 0 END
WHERE h.workspace = %(workspace)s ORDER BY p.seq, p.id
"""


class Head(NamedTuple):
    generation: int
    seq: int
    tip: str


NOWHERE = Head(0, 0, "")


@dataclass(frozen=True)
class Shared:
    """What all logs of a node have in common."""

    database: Database
    packs: Packs
    cache: NodeCache
    spares: SpareFiles
    compact: Callable[["SharedLog"], object]
    compact_later: Callable[["SharedLog"], object]


class SharedLog(Log):
    is_shared = True

    def __init__(self, repository: Path, workspace: str, shared: Shared) -> None:
        super().__init__(repository, shared.spares)
        self.repository = repository
        self.workspace = workspace
        self._shared = shared
        self._database = shared.database
        self._use = shared.cache.use(repository)
        self._locked: tuple[Connection, Head] | None = None
        self._uploaded: dict[str, Pack] = {}

    def latest(self) -> str:
        return _head(self._database.execute(HEAD, (self.workspace,)).fetchone()).tip

    def keep_copy(self) -> None:
        """Keep the copy in the cache for as long as this object lives."""
        self._use.begin()

    def is_level(self) -> bool:
        self.keep_copy()
        return self._position() == _head(self._database.execute(HEAD, (self.workspace,)).fetchone())

    @contextmanager
    def lock(self) -> Iterator[None]:
        # The row comes first, so that a wait for another node keeps no reader here from its copy.
        with self._database.lock_transaction() as connection:
            head = _head(connection.execute(HEAD + LOCK, (self.workspace,)).fetchone())
            with self.lock_copy():
                self._locked = connection, head
                try:
                    yield
                finally:
                    self._locked = None

    @contextmanager
    def lock_copy(self) -> Iterator[None]:
        self.keep_copy()
        with super().lock_copy():
            yield

    def pull(self) -> None:
        position = self._position()
        if self._locked and self._locked[1] == position:
            return
        if position == NOWHERE:
            self._shared.cache.register(self.workspace, self.repository)
        if (head := self.download(self._packs, position)) != position:
            # Unlike `append`, this is not publishing: the index now lacks what has been acknowledged.
            with self._ref.claim(head.tip) as claim:
                self._ref.advance_to(claim)
            self._save(head)

    def download(self, folder: Path, position: Head = NOWHERE) -> Head:
        """Put the packs that follow a position into a folder, and return the head that they lead to."""
        for _ in range(_ATTEMPTS):
            asked = {"workspace": self.workspace} | position._asdict()
            rows = self._database.execute(_SINCE, asked).fetchall()
            head, (_, first_seq, base) = _head(rows[0][:3] if rows else None), rows[0][3:6]
            if position.generation == head.generation and not _follows(head, first_seq, base, position):
                # The database has gone back, as after a failover to a replica that was behind.
                position = NOWHERE
                continue
            packs = [(row[3], Pack(*row[6:])) for row in rows if row[3]]
            # Compaction or a rewrite may replace a pack at any time. What replaced it is listed next.
            with suppress(FileNotFoundError):
                self._shared.packs.download((self._with_bytes(*each) for each in packs), folder)
                self.on_packs(len(packs))
                return head
        hint = "Check NOTESTORE_OBJECTS_URL. If the object is lost, recover the workspace from a backup."
        raise Corrupt(
            f"A pack of {self.repository.stem} is missing from the object store.", hint=hint, file="objects"
        )

    @contextmanager
    def append(self, tip: str, packs: NewPacks, meanwhile: Callable[[], object]) -> Iterator[None]:
        assert self._locked
        head, store = self._locked[1], self._shared.packs
        new = [store.of_bytes(self.workspace, *packs.encoded())]
        new += [store.of_file(self.workspace, file) for file in packs.adopted]
        reached = Head(head.generation, head.seq + 1, tip)

        def commit() -> None:
            meanwhile()
            self._commit(reached, Span(reached.seq, reached.seq, head.tip, tip), new)

        # The copy's files get their names only after the commit: were it to hold objects that the log
        # lacks, a later push might count on them.
        with super().append(tip, packs, commit):
            yield
        self._save(reached)
        # The node that writes compacts, since its copy is level.
        if reached.seq % _COMPACT_EVERY == 0:
            self._shared.compact_later(self)

    def prepare_replacement(self, new: Log) -> None:
        for file in new.pack_files():
            if file.stem not in self._uploaded:
                self._uploaded[file.stem] = self._shared.packs.of_file(self.workspace, file)

    @contextmanager
    def replace(self, new: Log) -> Iterator[None]:
        assert self._locked
        connection, _ = self._locked
        packs = self._packs_of(new)
        # Stronger than a writer's lock, so that no compaction adds a pack of the old history after this.
        connection.execute(HEAD + " FOR UPDATE", (self.workspace,))
        connection.execute("DELETE FROM packs WHERE workspace = %s", (self.workspace,))
        reached = Head(_new_generation(connection), 1, new.head())
        self._commit(reached, Span(1, 1, None, reached.tip), packs)
        with self._switched(new, reached):
            yield

    def reloading(self, empty: Log) -> Callable[[], None]:
        """Download the log into an empty repository. The result puts that in the place of the copy."""
        position = self.download(empty._packs)

        def swap() -> None:
            with self.lock_copy():
                head = self.download(empty._packs, position)
                if head.generation != position.generation:
                    raise Busy("The history was rewritten again.", hint="Try again.", retryAfter=1)
                empty.point_at(head.tip)
                with self._switched(empty, head):
                    pass

        return swap

    def generation(self) -> int:
        """The copy's."""
        return self._position().generation

    def compact(self) -> None:
        self._shared.compact(self)

    def size(self) -> int:
        query = "SELECT coalesce(sum(size), 0) FROM packs WHERE workspace = %s"
        return int(self._database.execute(query, (self.workspace,)).fetchall()[0][0])

    def publish(self, source: Log) -> None:
        """Start the log with a finished repository, in this thread's transaction."""
        packs = self._packs_of(source)
        with self._database.transaction() as connection:
            head = Head(_new_generation(connection), 1, source.head())
            connection.execute("INSERT INTO heads VALUES (%s, %s, %s, %s)", (self.workspace, *head))
            for pack in packs:
                self._shared.packs.insert(connection, self.workspace, Span(1, 1, None, source.head()), pack)

    def _packs_of(self, new: Log) -> list[Pack]:
        try:
            self.prepare_replacement(new)
            return [self._uploaded[file.stem] for file in new.pack_files()]
        finally:
            self._uploaded = {}

    def _commit(self, reached: Head, span: Span, packs: list[Pack]) -> None:
        assert self._locked
        connection, head = self._locked
        for pack in packs:
            self._shared.packs.insert(connection, self.workspace, span, pack)
        moved = connection.execute(
            "UPDATE heads SET generation = %(to_generation)s, seq = %(to_seq)s, tip = %(to_tip)s"
            " WHERE workspace = %(workspace)s" + EXPECTED,
            {"workspace": self.workspace}
            | head._asdict()
            | {f"to_{name}": value for name, value in reached._asdict().items()},
        )
        if not moved.rowcount:
            raise Busy("Another node changed the workspace first.", hint="Try again.", retryAfter=1)
        connection.commit()

    @contextmanager
    def _switched(self, new: Log, head: Head) -> Iterator[None]:
        with super().replace(new):
            yield
        self._save(head)

    def _with_bytes(self, id_: int, pack: Pack) -> Pack:
        if pack.object or pack.body:
            return pack
        if row := self._database.execute("SELECT body, idx FROM packs WHERE id = %s", (id_,)).fetchone():
            return pack._replace(body=row[0], idx=row[1])
        raise FileNotFoundError

    def _position(self) -> Head:
        """How far the copy has come. A copy of another workspace that had this name has come nowhere."""
        with suppress(FileNotFoundError, ValueError):
            workspace, generation, seq, tip = (self.repository / POSITION).read_bytes().decode().split()
            if workspace == self.workspace:
                return Head(int(generation), int(seq), tip)
        return NOWHERE

    def _save(self, head: Head) -> None:
        """Not synced: it follows the ref, so after a crash it is at worst behind or unreadable."""
        text = f"{self.workspace} {head.generation} {head.seq} {head.tip}".ljust(127) + "\n"
        with (self.repository / POSITION).open("r+b", buffering=0) as file:
            file.write(text.encode())


def _new_generation(connection: Connection) -> int:
    """Higher than any before, even for a workspace that was deleted and recovered."""
    return int(
        connection.execute("UPDATE cluster SET version = version + 1 RETURNING version").fetchall()[0][0]
    )


def _head(row: tuple[int, int, str] | None) -> Head:
    if row is None:
        raise NotFound("The workspace has been deleted.", hint="Ask the operator.")
    return Head(*row)


def _follows(head: Head, first_seq: int | None, base: str | None, position: Head) -> bool:
    """Whether the first pack after a position, or the lack of one, fits that position."""
    if first_seq is None:
        return head == position
    return first_seq != position.seq + 1 or base == position.tip
