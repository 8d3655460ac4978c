"""Bringing a recovered store, or one recovered workspace, into a cluster. One transaction does it all."""

from contextlib import closing
from pathlib import Path

from notestore.backup.switching import require_free, require_unused
from notestore.control.database import ControlFile
from notestore.control.workspaces import Workspaces
from notestore.storage.log import Log
from notestore.store import Store
from notestore.workspace.workspace import repository_path


def publish(store: Store, staged: Path, workspace: str | None) -> None:
    """`staged` is laid out as a data folder. With `workspace` it has just that one, and the others stay."""
    cluster = store.cluster
    assert cluster
    control = ControlFile(staged / "control.sqlite")
    with closing(control.connection):
        records = Workspaces(control).all()
        logs = [(cluster.log(record), Log(repository_path(staged, record.name))) for record in records]
        for log, source in logs:
            log.prepare_replacement(source)
        with store.control.transaction():
            if workspace is None:
                # A first note cannot arrive between the check and the switch.
                cluster.database.execute("SELECT FROM heads FOR UPDATE")
                require_unused(store)
                cluster.database.execute("DELETE FROM heads")
                cluster.control.replace_rows(control.connection)
            else:
                require_free(store, workspace)
                cluster.control.add_rows(control.connection)
            for log, source in logs:
                log.publish(source)
