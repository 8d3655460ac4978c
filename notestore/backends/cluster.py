"""A store on many machines. PostgreSQL and an object store hold it, and the data folder is a cache."""

import asyncio
import logging
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from notestore.backends.backend import NODE_MARKER, Backend, repository_path
from notestore.backends.compaction import compact
from notestore.control.postgres import SharedControl, migrate_control
from notestore.control.rates import RateLimit
from notestore.control.workspaces import WorkspaceRecord
from notestore.durable import write_synced
from notestore.errors import InvalidRequest, NotestoreError
from notestore.git.repository import create_repository, empty_repository
from notestore.scratch import scratch_folder, sweep
from notestore.settings import Settings
from notestore.storage import postgres
from notestore.storage.blobs import Destination, open_destination
from notestore.storage.log import Log
from notestore.storage.node_cache import POSITION, NodeCache, Outdated
from notestore.storage.packs import Packs
from notestore.storage.postgres import Connection, Database, has_tables, migrate
from notestore.storage.shared_heads import SharedHeads
from notestore.storage.shared_leases import SharedLeases
from notestore.storage.shared_log import Shared, SharedLog

_MIGRATIONS = Path(postgres.__file__).with_name("migrations")
_OWNER = "cluster"
"""The object that holds the id of the cluster that the objects beside it belong to."""

log = logging.getLogger(__name__)


class ClusterBackend(Backend):
    control: SharedControl

    def __init__(self, data: Path, settings: Settings, background: Executor) -> None:
        """Nothing is written anywhere until the database, the bucket and the folder are seen to fit."""
        assert settings.database_url
        _refuse_a_store(data)
        self.database = Database(
            settings.database_url.get_secret_value(), settings.lock_seconds, settings.busy_seconds
        )
        blobs = _open_objects(settings)
        with self.database.first_connection() as connection:
            cluster = _join(connection, blobs, data)
        super().__init__(data)
        if not (data / NODE_MARKER).exists():
            write_synced(data / NODE_MARKER, [cluster.encode()])
        self.control = SharedControl(self.database)
        self.leases = SharedLeases(self.database)
        self.packs = Packs(self.database, blobs)
        self.cache = NodeCache(data, self.database, empty_repository)
        self._shared = Shared(
            self.database,
            self.packs,
            self.cache,
            self.spares,
            partial(self.compact, wait=False),
            self._compact_later,
        )
        self._background = background
        self._heads: WeakKeyDictionary[asyncio.AbstractEventLoop, SharedHeads] = WeakKeyDictionary()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.database.open()
            # What was redacted or deleted while this node was away goes before it serves.
            sweep(data / "scratch")
            self.cache.reconcile()
            on_failure.pop_all()

    def log(self, record: WorkspaceRecord) -> SharedLog:
        return SharedLog(repository_path(self.data, record.name), record.id, self._shared)

    def create(self, record: WorkspaceRecord) -> None:
        with scratch_folder(self.data / "scratch") as scratch:
            create_repository(scratch / "new.git")
            self.log(record).publish(Log(scratch / "new.git"))

    def discard(self, name: str, scratch: Path) -> None:
        """Each node then removes its copy, and the collector the objects."""
        self.database.execute(
            "DELETE FROM heads USING workspaces WHERE workspace = id AND name = %s", (name,)
        )

    def missing(self, records: Iterable[WorkspaceRecord]) -> set[str]:
        return {each.id for each in records} - {
            id_ for (id_,) in self.database.execute("SELECT workspace FROM heads")
        }

    def rate_limit(self, per_minute: int) -> RateLimit:
        return _SharedRates(self.database, per_minute)

    def heads(self) -> SharedHeads:
        """For the running event loop."""
        if (heads := self._heads.get(loop := asyncio.get_running_loop())) is None:
            heads = self._heads[loop] = SharedHeads(self.database)
        return heads

    def compact(self, shared_log: SharedLog, *, wait: bool = True) -> None:
        """Unless another node is at it. Without `wait`, also unless this node is packing its copy."""
        with (
            suppress(BlockingIOError),
            self.leases.hold("compact", shared_log.workspace, wait=False),
            scratch_folder(self.data / "scratch") as scratch,
        ):
            compact(shared_log, self.database, self.packs, scratch, wait=wait)

    def remembered_count(self, record: WorkspaceRecord, count: Callable[[], tuple[str | None, int]]) -> int:
        """A workspace's notes. `count` needs its copy, so it is called only if the workspace has changed."""
        query = "SELECT notes FROM heads WHERE workspace = %s AND counted = tip"
        if row := self.database.execute(query, (record.id,)).fetchone():
            return int(row[0])
        tip, notes = count()
        self.database.execute(
            "UPDATE heads SET counted = %s, notes = %s WHERE workspace = %s", (tip, notes, record.id)
        )
        return notes

    def after_rewrite(self, record: WorkspaceRecord) -> None:
        """Once this node is rid of the old history: remove it from the object store."""
        self.cache.confirm(Outdated(record.id, record.name, self.log(record).generation()))
        self.packs.collect(record.id, older_than=0)

    def await_nodes(self, record: WorkspaceRecord, seconds: float) -> list[str]:
        """Wait for every node to remove a workspace's old history. Returns those that have not."""
        deadline = time.monotonic() + seconds
        while (behind := self.cache.nodes_behind(record.id)) and time.monotonic() < deadline:
            time.sleep(0.1)
        return behind

    def close(self) -> None:
        for heads in list(self._heads.values()):
            heads.close()
        self.database.close()
        super().close()

    def _compact_later(self, shared_log: SharedLog) -> None:
        def try_to_compact() -> None:
            try:
                self.compact(shared_log)
            except (NotestoreError, OSError, subprocess.CalledProcessError) as error:
                log.warning("%s could not be compacted: %s", shared_log.repository.stem, error)

        # Once the process is shutting down, it is left to the next time.
        with suppress(RuntimeError):
            self._background.submit(try_to_compact)


class _SharedRates(RateLimit):
    def __init__(self, database: Database, per_minute: int) -> None:
        super().__init__(per_minute)
        self._database = database

    def _spend(self, prefix: str, now: int) -> int:
        with self._database.transaction() as connection:
            ((repaid,),) = connection.execute(
                "INSERT INTO debts VALUES (%s, 0)"
                " ON CONFLICT (prefix) DO UPDATE SET repaid = debts.repaid RETURNING repaid",
                (prefix,),
            )
            repaid, wait = self._charged(repaid, now)
            connection.execute("UPDATE debts SET repaid = %s WHERE prefix = %s", (repaid, prefix))
        return wait


def _open_objects(settings: Settings) -> Destination:
    if not settings.objects_url:
        raise InvalidRequest(
            "A cluster needs a place for its large packs.",
            hint="Set NOTESTORE_OBJECTS_URL to s3://BUCKET/PREFIX, or to a folder that all nodes share.",
        )
    return open_destination(settings.objects_url)


def _refuse_a_store(data: Path) -> None:
    repositories = data.glob("workspaces/*.git")
    if (data / "control.sqlite").exists() or not all((each / POSITION).exists() for each in repositories):
        raise InvalidRequest(
            f"{data} holds a single machine's store, so it cannot be a node's cache.",
            hint="Give the node an empty data folder. To move the store in, back it up and recover it.",
        )


def _join(connection: Connection, blobs: Destination, data: Path) -> str:
    """Check that the objects and the cache are this database's, set up what is new, and return its id."""
    # The objects first: by the time that they have an owner, the database has its id.
    there = blobs.top()
    owner = b"".join(blobs.read(_OWNER)).decode(errors="replace") if _OWNER in there else None
    known = (
        connection.execute("SELECT id, has_objects FROM cluster").fetchone()
        if has_tables(connection, "cluster")
        else None
    )
    cluster, has_objects = known or (None, False)
    if owner is None and has_objects and _OWNER not in blobs.top():
        message = f"{blobs} does not hold this database's objects."
    elif owner not in (None, cluster):
        message = f"{blobs} belongs to another database."
    elif owner is None and any(not name.startswith(_OWNER) for name in there):
        message = f"{blobs} already holds other files."
    else:
        message = ""
    if message:
        raise InvalidRequest(message, hint="Check NOTESTORE_OBJECTS_URL and NOTESTORE_DATABASE_URL.")
    with suppress(FileNotFoundError):
        if (data / NODE_MARKER).read_text() not in ("", cluster):
            message = f"{data} is the cache of another cluster."
            raise InvalidRequest(message, hint="Check NOTESTORE_DATABASE_URL, or empty the folder.")
    migrate(connection, "storage", _MIGRATIONS)
    migrate_control(connection)
    with connection.transaction():
        ((cluster, has_objects),) = connection.execute(
            "SELECT id, has_objects FROM cluster" + " FOR UPDATE" * (not has_objects)
        )
        if not has_objects:
            blobs.write(_OWNER, [cluster.encode()], len(cluster))
            connection.execute("UPDATE cluster SET has_objects = true")
        elif owner is None and _OWNER not in blobs.top():
            message = f"{blobs} does not hold this database's objects."
            raise InvalidRequest(message, hint="Give every node the same NOTESTORE_OBJECTS_URL.")
    return str(cluster)
