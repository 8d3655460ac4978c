"""What an import did, and what it left."""

from typing import Self

from notestore.errors import NotestoreError
from notestore.model import Model


class Notice(Model):
    path: str
    cause: str

    @classmethod
    def of(cls, name: str, cause: str) -> Self:
        return cls(path=spelled(name), cause=spelled(cause))


class Skipped(Model):
    path: str
    cause: str
    hint: str

    @classmethod
    def of(cls, name: str, error: NotestoreError) -> Self:
        return cls(path=spelled(name), cause=spelled(error.message), hint=error.hint)


class LeftOut(Model):
    """A folder counts once, whatever it holds."""

    dot_files: int = 0
    dot_folders: int = 0
    links: int = 0
    submodules: int = 0
    special_files: int = 0
    ignored: int = 0


class Found(Model):
    notes: int
    attachments: int


class Report(Model):
    source: str
    """Without credentials."""
    found: Found
    """What the source has now, apart from what is left out."""
    notes: int
    """How many of the source's notes the workspace now holds as they are there."""
    attachments: int
    commits: int
    """Those that this run replayed as changes."""
    added: int
    updated: int
    moved: int
    deleted: int
    dates_moved: int
    """Commits dated before the newest entry, or in the future."""
    run: str | None
    """Tags every change of this run, for a rollback. Null if it made none."""
    left_out: LeftOut
    kept: list[Notice]
    """What differs from the source, and was left as it is."""
    notices: list[Notice]
    problems: list[Skipped]
    """The files that did not go in."""


def spelled(name: str) -> str:
    """Show the bytes of a name that is not UTF-8, which no JSON could hold."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
