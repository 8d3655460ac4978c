"""Reading a fetched repository: its first-parent line, its trees and its files."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from notestore.errors import Corrupt, InvalidRequest
from notestore.git.program import running_git
from notestore.git.streaming import stream_git
from notestore.imports.content import too_large
from notestore.imports.entries import Entry

# Finding the renames of files that were also edited takes time in the square of their number.
_DIFFERENCES = ("--raw", "-r", "-z", "--no-abbrev", "--find-renames", "-l2000")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid "


class FileDiff(NamedTuple):
    gone: str | None
    come: Entry | None
    """With `gone`, a rename. A file that is edited only comes."""


class SourceCommit(NamedTuple):
    oid: str
    author: str
    time: int
    subject: str
    differences: list[FileDiff]


def is_sha1(oid: str) -> bool:
    return len(oid) == 40


@contextmanager
def open_clone(repository: Path) -> Iterator["Clone"]:
    # Files are read through git, since libgit2 cannot read a SHA-256 repository.
    arguments = ("cat-file", "--batch-command")
    with running_git(repository, *arguments, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        yield Clone(repository, reader)


class Clone:
    def __init__(self, repository: Path, reader: subprocess.Popen[bytes]) -> None:
        self._repository = repository
        self._reader = reader

    def line(self, tip: str) -> list[str]:
        """Oldest first."""
        return list(self._fields("rev-list", "--first-parent", "--reverse", tip, end=b"\n"))

    def subject(self, commit: str) -> str:
        return _text(*self._fields("log", "-1", "-z", "--format=%s", commit))

    def entries(self, commit: str) -> Iterator[Entry]:
        for row in self._fields("ls-tree", "-r", "-z", commit):
            about, _, name = row.partition("\t")
            mode, _, oid = about.split()
            yield self._entry(name, mode, oid)

    def commits(self, tip: str, after: str | None) -> Iterator[SourceCommit]:
        """Oldest first, each with how it differs from its first parent."""
        fields = self._fields(
            *("log", "--first-parent", "-m", "--root", "--reverse", *_DIFFERENCES),
            *("--format=%H%x00%an%x00%ct%x00%s", f"{after}..{tip}" if after else tip),
        )
        commit = None
        for field in fields:
            if commit and field.lstrip("\n").startswith(":"):
                commit.differences.append(self._difference(field, fields))
                continue
            if commit:
                yield commit
            author, seconds, subject = next(fields), next(fields), next(fields)
            time = int(seconds) * 1000 if seconds.isdecimal() else 0
            commit = SourceCommit(field, _text(author), time, _text(subject), [])
        if commit:
            yield commit

    def differences(self, old: str, new: str) -> list[FileDiff]:
        fields = self._fields("diff-tree", *_DIFFERENCES, old, new)
        return [self._difference(field, fields) for field in fields]

    @contextmanager
    def borrowing(self, repository: Path) -> Iterator[None]:
        """Let `differences` read the objects of another repository too."""
        (alternates := self._repository / "objects/info/alternates").write_bytes(
            bytes(repository / "objects")
        )
        try:
            yield
        finally:
            alternates.unlink()

    def _difference(self, row: str, names: Iterator[str]) -> FileDiff:
        _, mode, _, oid, status = row.split()
        if status == "D":
            return FileDiff(next(names), None)
        gone = next(names) if status.startswith("R") else None
        return FileDiff(gone, self._entry(next(names), mode, oid))

    def _entry(self, name: str, mode: str, oid: str) -> Entry:
        if mode.startswith("10"):
            return Entry(name, "file", partial(self._read, oid), oid)
        return Entry(name, "links" if mode.startswith("12") else "submodules")

    def _read(self, oid: str, limit: int) -> bytes:
        if self._ask("info", oid) > limit:
            raise too_large(limit)
        size, output = self._ask("contents", oid), self._reader.stdout
        assert output
        data = output.read(size)
        if output.read(1) != b"\n":
            raise _damaged()
        if data.startswith(_LFS_POINTER) and len(data) < 1024:
            raise InvalidRequest(
                "Its content is kept in Git LFS, outside the repository.",
                hint="Import a checkout in which git lfs pull has been run.",
            )
        return data

    def _ask(self, command: str, oid: str) -> int:
        """Send `git cat-file` a command about an object, and return the object's size."""
        requests, output = self._reader.stdin, self._reader.stdout
        assert requests
        assert output
        try:
            os.write(requests.fileno(), f"{command} {oid}\n".encode())
            return int(output.readline().split()[2])
        except (IndexError, BrokenPipeError):
            raise _damaged() from None

    def _fields(self, *arguments: str, end: bytes = b"\0") -> Iterator[str]:
        """Git's output as it comes, so that a long history is never held whole."""
        rest = b""
        try:
            with closing(stream_git(self._repository, *arguments)) as pieces:
                for piece in pieces:
                    *whole, rest = (rest + piece).split(end)
                    yield from (field.decode(errors="surrogateescape") for field in whole)
        except Corrupt:
            raise _damaged() from None


def _text(field: str) -> str:
    return field.encode(errors="surrogateescape").decode(errors="replace")


def _damaged() -> InvalidRequest:
    return InvalidRequest("The source's repository is damaged.", hint="Check it with git fsck.")
