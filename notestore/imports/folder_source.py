"""The entries of a folder on a disk."""

import os
import stat
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from unicodedata import normalize

from notestore.errors import InvalidRequest
from notestore.imports.content import too_large
from notestore.imports.entries import Entry, is_hidden
from notestore.imports.ignored import ignored_in, is_checkout
from notestore.imports.report import Notice, Skipped


class FolderSource:
    def __init__(self, root: Path, data: Path, submodules: Container[str], take_ignored: bool) -> None:
        self._take_ignored = take_ignored
        self._ignored: set[str] = set()
        self.notices: list[Notice] = []
        self.problems: list[Skipped] = []
        self._root = root
        self._data = data.stat()
        self._submodules = submodules

    def entries(self) -> Iterator[Entry]:
        """Links are never followed, and dot-folders never entered."""
        waiting = [("", str(self._root))]
        while waiting:
            inside, path = waiting.pop()
            try:
                with os.scandir(path) as listing:
                    children = list(listing)
                if not self._take_ignored:
                    self._learn_ignored(inside, Path(path))
            except (OSError, InvalidRequest) as error:
                cause = _unreadable(error) if isinstance(error, OSError) else error
                self.problems.append(Skipped.of(inside or ".", cause))
                continue
            for child in children:
                name = inside + _as_utf8(child.name)
                if normalize("NFC", name) in self._ignored and not is_hidden(child.name):
                    yield Entry(name, "ignored")
                    continue
                try:
                    found = child.stat(follow_symlinks=False)
                except OSError as error:
                    self.problems.append(Skipped.of(name, _unreadable(error)))
                    continue
                if not stat.S_ISDIR(found.st_mode):
                    yield _entry(name, child.path, found.st_mode)
                elif is_hidden(child.name):
                    yield Entry(name, "dot_folders")
                elif name in self._submodules:
                    yield Entry(name, "submodules")
                elif os.path.samestat(found, self._data):
                    self.notices.append(Notice.of(name, "Left out, since it is the data folder."))
                else:
                    waiting.append((f"{name}/", child.path))

    def _learn_ignored(self, inside: str, folder: Path) -> None:
        """The source may lie inside a checkout, and any of its folders may be one."""
        if checkout := next(filter(is_checkout, [folder] if inside else [folder, *folder.parents]), None):
            self._ignored |= {normalize("NFC", inside) + name for name in ignored_in(checkout, folder)}

    def lacks(self, name: str) -> bool:
        """Whether a file is gone. One that merely cannot be reached is not."""
        try:
            return stat.S_ISDIR(os.lstat(bytes(self._root) + b"/" + name.encode()).st_mode)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)


def single_file(name: str, path: Path) -> Entry:
    return Entry(_as_utf8(name), "file", partial(_read, str(path)))


def _as_utf8(name: str) -> str:
    """Under an ASCII locale, Python leaves every other byte of a name undecoded."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def _entry(name: str, path: str, mode: int) -> Entry:
    if stat.S_ISREG(mode):
        return Entry(name, "file", partial(_read, path))
    return Entry(name, "links" if stat.S_ISLNK(mode) else "special_files")


def _read(path: str, limit: int) -> bytes:
    try:
        with open(path, "rb", opener=_open_plainly) as stream:
            if os.fstat(stream.fileno()).st_size > limit or len(data := stream.read() or b"") > limit:
                raise too_large(limit)
            return data
    except OSError as error:
        raise _unreadable(error) from None


def _open_plainly(path: str, flags: int) -> int:
    """Open without following or blocking: a link or a pipe may have replaced the file."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _unreadable(error: OSError) -> InvalidRequest:
    return InvalidRequest(
        f"It cannot be read: {error.strerror}.", hint="Make it readable, and run the import again."
    )
