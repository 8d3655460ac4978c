"""Which folders are kept in step with a git repository, and how the last sync of each went."""

from dataclasses import astuple, dataclass, field, fields

from notestore.control.database import Control
from notestore.control.workspaces import Workspaces
from notestore.errors import Exists, NotFound
from notestore.paths import folded, is_inside


@dataclass(frozen=True, slots=True)
class SourceRecord:
    id: str
    workspace: str
    name: str
    folder: str
    url: str = field(repr=False)
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    branch: str | None
    encoding: str | None
    every: int | None
    secret: str = field(repr=False)
    tip: str | None = None
    entry: int | None = None
    synced: int | None = None
    problems: str = "[]"
    tried: int | None = None
    error: str | None = None


_COLUMNS = [column.name for column in fields(SourceRecord)]


class Sources:
    def __init__(self, control: Control) -> None:
        self._control = control

    def of(self, workspace: str) -> list[SourceRecord]:
        return self._where("workspace = ? ORDER BY name", workspace)

    def named(self, workspace: str, name: str) -> SourceRecord:
        if name.isascii() and (found := self._where("workspace = ? AND name = ?", workspace, name)):
            return found[0]
        raise no_such_source()

    def get(self, id_: str) -> SourceRecord:
        if found := self._where("id = ?", id_):
            return found[0]
        raise no_such_source()

    def due(self, now: int) -> list[SourceRecord]:
        """Longest waiting first. A try that lies in the future was made before the clock was put back."""
        waited = "tried IS NULL OR ? NOT BETWEEN tried AND tried + every * 1000 - 1"
        return self._where(f"every IS NOT NULL AND ({waited}) ORDER BY tried NULLS FIRST", now)

    def add(self, source: SourceRecord) -> None:
        with self._control.transaction() as connection:
            for other in self.of(source.workspace):
                ours, theirs = folded(source.folder), folded(other.folder)
                if is_inside(f"{ours}/", theirs) or is_inside(theirs, ours):
                    message = f"The source {other.name} keeps the folder {other.folder}."
                    raise Exists(message, hint="Choose a folder outside it, or remove that source.")
                if other.name == source.name:
                    raise Exists(f"A source named {source.name} exists.", hint="Choose another with --name.")
            connection.execute(
                f"INSERT INTO sources ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})",
                astuple(source),
            )
            self._guard_folders(source.workspace)

    def remove(self, source: SourceRecord) -> None:
        with self._control.transaction() as connection:
            connection.execute("DELETE FROM sources WHERE id = ?", (source.id,))
            self._guard_folders(source.workspace)

    def record_sync(self, source: SourceRecord, now: int) -> None:
        self._control.connection.execute(
            "UPDATE sources SET tip = ?, entry = ?, problems = ?, synced = ?, tried = ?, error = NULL"
            " WHERE id = ?",
            (source.tip, source.entry, source.problems, now, now, source.id),
        )

    def record_failure(self, source: SourceRecord, error: str, now: int) -> None:
        query = "UPDATE sources SET tried = ?, error = ? WHERE id = ?"
        self._control.connection.execute(query, (now, error, source.id))

    def _guard_folders(self, workspace: str) -> None:
        workspaces = Workspaces(self._control)
        folders = tuple(source.folder for source in self.of(workspace))
        workspaces.save(workspaces.get(workspace)._replace(synced=folders))

    def _where(self, condition: str, *values: object) -> list[SourceRecord]:
        query = f"SELECT {', '.join(_COLUMNS)} FROM sources WHERE {condition}"
        return [SourceRecord(*row) for row in self._control.connection.execute(query, values)]


def no_such_source() -> NotFound:
    return NotFound("There is no source of that name.", hint="notestore source list names them.")
