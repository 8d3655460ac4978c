"""Telling what kind of thing a source is, and opening it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from notestore.errors import InvalidRequest
from notestore.imports.address import Address
from notestore.imports.clone import Clone
from notestore.imports.entries import Entry, Selection, file_for, select
from notestore.imports.folder_source import FolderSource, single_file
from notestore.imports.history import History
from notestore.imports.remote import Remote
from notestore.imports.report import Notice
from notestore.imports.zip_source import open_zip, zip_entries
from notestore.progress import Progress
from notestore.store import Store

_BUNDLE_STARTS = (b"# v2 git bundle\n", b"# v3 git bundle\n")


@dataclass
class OpenedSource:
    selection: Selection
    """The source as it is now. For a checkout that is what the disk holds, committed or not."""
    history: History | None = None
    gone: list[str] = field(default_factory=list)
    """The files that a checkout has deleted since its last commit."""


@contextmanager
def opened(
    store: Store, address: Address, name: str, folder: str, encoding: str | None, progress: Progress
) -> Iterator[OpenedSource]:
    """`name` is the last part of what the user typed, which may be a link to the address."""
    path, settings = Path(address.url), store.settings
    if not address.is_path or _is_bare(path) or _is_bundle(path):
        with _fetched(store, address, folder, progress) as history:
            entries = history.clone.entries(history.tip) if history else ()
            yield OpenedSource(select(entries, folder, settings), history)
    elif path == store.data:
        raise InvalidRequest(
            "That is the data folder itself.", hint="Keep the data folder elsewhere, and name it with --data."
        )
    elif (path / ".git").is_file() or (path / ".git" / "HEAD").exists():
        with _fetched(store, address, folder, progress) as history:
            committed = list(history.clone.entries(history.tip)) if history else []
            yield _folder(store, path, folder, committed, history)
    elif path.is_dir():
        yield _folder(store, path, folder, [], None)
    elif not path.is_file():
        raise InvalidRequest(f"{address.shown} is a pipe or a device.", hint="Save it as a file first.")
    elif name.lower().endswith(".zip"):
        with open_zip(path, settings) as archive:
            notices: list[Notice] = []
            selection = select(zip_entries(archive, encoding, notices), folder, settings)
            selection.notices += notices
            yield OpenedSource(selection)
    else:
        # A file that is asked for by name is refused aloud where one in a folder would be left out.
        entry = single_file(name, path)
        yield OpenedSource(Selection({file_for(entry.name, folder, settings): entry}))


@contextmanager
def _fetched(store: Store, address: Address, folder: str, progress: Progress) -> Iterator[History | None]:
    """A repository on this disk is fetched too, so that git never runs under its configuration."""
    progress("Fetching", 0, None)
    with store.scratch() as scratch:
        remote = Remote(address, scratch, store.settings.fetch_seconds, progress)
        tip = remote.fetch(ref) if (ref := remote.find()) else None
        yield History(Clone(remote.repository), tip, folder) if tip else None


def _folder(
    store: Store, path: Path, folder: str, committed: list[Entry], history: History | None
) -> OpenedSource:
    disk = FolderSource(path, store.data, {entry.name for entry in committed if entry.form == "submodules"})
    # The repository is what the history came from, so it does not count as left out.
    entries: Iterable[Entry] = (entry for entry in disk.entries() if not (history and entry.name == ".git"))
    selection = select(entries, folder, store.settings)
    selection.notices += disk.notices
    selection.problems += disk.problems
    absent = {
        file: entry
        for file, entry in select(committed, folder, store.settings).files.items()
        if file not in selection.files and disk.lacks(entry.name)
    }
    if _is_whole(path / ".git"):
        return OpenedSource(selection, history, list(absent))
    selection.files |= absent
    return OpenedSource(selection, history)


def _is_whole(git: Path) -> bool:
    """Whether a file that the disk lacks was deleted, rather than never checked out."""
    if git.is_file():
        git = git.parent / git.read_text(errors="surrogateescape").removeprefix("gitdir:").strip()
    return (git / "index").exists() and not (git / "info" / "sparse-checkout").exists()


def _is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir() and (path / "refs").is_dir()


def _is_bundle(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(_BUNDLE_STARTS[0])) in _BUNDLE_STARTS
