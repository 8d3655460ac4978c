"""Bringing a recovered store, or one recovered workspace, into use, all or nothing.

The data folder may be a mount point, or open in another process, so it cannot be swapped by a rename.
Instead the incoming names are first marked as being deleted: whoever opens the folder after a crash
clears them away, as after any deletion that was cut short. One transaction then makes them all real.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from notestore.control.database import ControlFile
from notestore.durable import sync_folder
from notestore.errors import Busy, Corrupt, Exists
from notestore.git.repository import Repository
from notestore.sqlite import Connection
from notestore.storage.file_locks import locked
from notestore.store import Store
from notestore.workspace.workspace import index_path, repository_path


def require_unused(store: Store) -> None:
    """Repositories that no workspace owns count too, and so does any that is too damaged to tell."""
    if store.cluster:
        for record in store.workspaces.all():
            if store.unattended(record).read(lambda view: view.index.state.entry):
                message = f"The cluster has held notes, in {record.name}. Recovery never writes over them."
                raise Exists(message, hint="Use a new database, or recover one workspace with --workspace.")
        return
    owned = {repository_path(store.data, record.name) for record in store.workspaces.all()}
    for path in sorted(owned | set(store.data.glob("workspaces/*.git"))):
        with suppress(Corrupt, NotADirectoryError):
            repository = Repository(path)
            if not repository.commit(repository.log.head()).parents:
                continue
        raise Exists(
            f"{store.data} has held notes, in {path.name}. Recovery never writes over them.",
            hint="Give --data a new or empty folder, or move this one aside first.",
        )


def require_free(store: Store, name: str) -> None:
    taken = name in {record.name for record in store.workspaces.all()}
    if taken or (not store.cluster and repository_path(store.data, name).exists()):
        raise Exists(
            f"{store.data} has a workspace {name}. Recovery never writes over one.",
            hint=f"Recover it into another data folder, or first run: notestore workspace delete {name}",
        )


def replace_store(store: Store, staged: Path, names: list[str]) -> None:
    """`staged` is laid out as a data folder, on the same file system."""
    # Whoever opens the data folder takes this lock first, as does another recovery.
    with locked(store.data):
        _mark(store, names)
        with _attached(store, staged) as connection:
            marked = store.workspaces.deleting()
            if store.workspaces.all() or not set(names) <= set(marked):
                raise _interfered(store)
            _move_files(store.data, staged, marked, names)
            _replace_rows(connection)


def add_workspace(store: Store, staged: Path, name: str) -> None:
    """As `replace_store`, where `staged` has just that workspace. The store's others go on working."""
    with locked(store.data):
        with store.control.transaction():
            require_free(store, name)
            store.workspaces.mark_deleting(store.workspaces.add(name, "pro", None, 0).id)
        with _attached(store, staged) as connection:
            if name not in store.workspaces.deleting():
                raise _interfered(store)
            _move_files(store.data, staged, [name], [name])
            store.workspaces.forget(name)
            _add_rows(connection)


@contextmanager
def _attached(store: Store, staged: Path) -> Iterator[Connection]:
    """A transaction in which the staged control database is `staged`."""
    assert isinstance(store.control, ControlFile)
    store.control.connection.execute("ATTACH ? AS staged", (str(staged / "control.sqlite"),))
    try:
        with store.control.transaction() as connection:
            connection.execute("PRAGMA defer_foreign_keys = ON")
            yield connection
    finally:
        store.control.connection.execute("DETACH staged")


def _interfered(store: Store) -> Busy:
    return Busy(f"Another process is changing {store.data}.", hint="Try again.")


def _mark(store: Store, names: list[str]) -> None:
    records = store.workspaces.all()
    with ExitStack() as held:
        # A first note cannot arrive between the check and the mark.
        for record in records:
            held.enter_context(store.log(record).lock())
        with store.control.transaction():
            require_unused(store)
            taken = {record.name for record in records} | set(store.workspaces.deleting())
            records += [store.workspaces.add(name, "pro", None, 0) for name in names if name not in taken]
            for record in records:
                store.workspaces.mark_deleting(record.id)


def _move_files(data: Path, staged: Path, outgoing: list[str], incoming: list[str]) -> None:
    (data / "index").mkdir(mode=0o700, exist_ok=True)
    for name in outgoing:
        with suppress(FileNotFoundError):
            repository_path(data, name).rename(staged / f"{name}.replaced")
        for derived in (data / "index").glob(f"{name}.*"):
            derived.unlink(missing_ok=True)
    for name in incoming:
        for path_of in (repository_path, index_path):
            path_of(staged, name).rename(path_of(data, name))
    for folder in (data / "workspaces", data / "index", data):
        sync_folder(folder)


def _replace_rows(connection: Connection) -> None:
    for table in (tables := _tables(connection)):
        connection.execute(f'DELETE FROM main."{table}"')
    _copy_rows(connection, tables)


def _add_rows(connection: Connection) -> None:
    """A table belongs to workspaces if it refers to another. The rest belong to the store."""
    # An org's retention must not come to apply to workspaces that are here already.
    connection.execute(
        "INSERT OR IGNORE INTO main.orgs SELECT * FROM staged.orgs WHERE name IN"
        " (SELECT org FROM staged.workspaces EXCEPT SELECT org FROM main.workspaces)"
    )
    refers = "SELECT 1 FROM pragma_foreign_key_list(?)"
    owned = [table for table in _tables(connection) if connection.execute(refers, (table,)).fetchall()]
    _copy_rows(connection, ["workspaces", *owned])


def _tables(connection: Connection) -> list[str]:
    """Both databases have had the same migrations, so they have the same tables, whichever those are."""
    listing = "SELECT name FROM staged.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_stat%'"
    # The counters of AUTOINCREMENT come first, so that the rows which follow find theirs.
    return [table for (table,) in connection.execute(f"{listing} ORDER BY name != 'sqlite_sequence'")]


def _copy_rows(connection: Connection, tables: list[str]) -> None:
    for table in tables:
        # The condition keeps SQLite from a bulk copy, which does not settle deferred foreign keys.
        connection.execute(f'INSERT INTO main."{table}" SELECT * FROM staged."{table}" WHERE true')
