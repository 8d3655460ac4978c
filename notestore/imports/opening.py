"""Telling what kind of thing a source is, and opening it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from notestore.errors import InvalidRequest
from notestore.imports.address import Address
from notestore.imports.clone import open_clone
from notestore.imports.entries import Selection, file_for, select
from notestore.imports.folder_source import FolderSource, single_file
from notestore.imports.history import History
from notestore.imports.ignored import is_checkout, without_ignored
from notestore.imports.remote import Remote
from notestore.imports.zip_source import Zips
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


class Options(NamedTuple):
    folder: str
    encoding: str | None
    take_ignored: bool


@contextmanager
def opened(
    store: Store, address: Address, name: str, options: Options, progress: Progress
) -> Iterator[OpenedSource]:
    """`name` is the last part of what the user typed, which may be a link to the address."""
    path, settings, folder = Path(address.url), store.settings, options.folder
    with ExitStack() as held:
        zips = Zips(store, options.encoding, held)
        if not address.is_path or _is_bare(path) or _is_bundle(path):
            history = _fetch(store, address, folder, progress, held)
            entries = history.clone.entries(history.tip) if history else ()
            source = OpenedSource(select(entries, folder, settings), history)
        elif path == store.data:
            hint = "Keep the data folder elsewhere, and name it with --data."
            raise InvalidRequest("That is the data folder itself.", hint=hint)
        elif path.is_dir():
            history = _fetch(store, address, folder, progress, held) if is_checkout(path) else None
            source = _folder(store, path, options, history, zips)
        elif not path.is_file():
            raise InvalidRequest(f"{address.shown} is a pipe or a device.", hint="Save it as a file first.")
        elif name.lower().endswith(".zip"):
            members = zips.entries(path)
            if not options.take_ignored:
                members = without_ignored(members, held.enter_context(store.scratch()))
            source = OpenedSource(select(members, folder, settings))
        else:
            # A file that is asked for by name is refused aloud where one in a folder would be left out.
            entry = single_file(name, path)
            file_for(entry.name, folder, settings)
            source = OpenedSource(select([entry], folder, settings))
        source.selection.notices += zips.notices
        yield source


def _fetch(
    store: Store, address: Address, folder: str, progress: Progress, held: ExitStack
) -> History | None:
    """A repository on this disk is fetched too, so that its history is not read under its configuration."""
    progress("Fetching", 0, None)
    remote = Remote(address, held.enter_context(store.scratch()), store.settings.fetch_seconds, progress)
    if (ref := remote.find()) is None:
        return None
    tip = remote.fetch(ref)
    return History(held.enter_context(open_clone(remote.repository)), tip, folder)


def _folder(store: Store, path: Path, options: Options, history: History | None, zips: Zips) -> OpenedSource:
    folder, committed = options.folder, list(history.clone.entries(history.tip)) if history else []
    submodules = {entry.name for entry in committed if entry.form == "submodules"}
    disk = FolderSource(path, store.data, submodules, options.take_ignored)
    if history:
        # The repository is what the history came from, so it does not count as left out.
        entries = [entry for entry in disk.entries() if entry.name != ".git"]
    else:
        # Safari unpacks the outer zip of a download.
        entries = zips.unwrapped(list(disk.entries()), lambda part: zips.entries(path / part.name))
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
