"""What a push changes in all, between the commit that it builds on and its last one."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

from notestore.git.program import run_git
from notestore.git.reachability import as_lines
from notestore.paths import kind_of
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.trees import decoded

_RENAME_SECONDS = 20


class Blobs(NamedTuple):
    """The blob at one file before and after; None where there is no file."""

    before: str | None
    after: str | None


class Difference(NamedTuple):
    """The net change of a push. Files have their names in the workspace, which are NFC."""

    edits: dict[str, Blobs]
    origins: dict[str, str]
    """For each file that a note moved to, the one that it left. Both are among the edits."""
    ignored: list[str]
    """The workspace's own files that the push changed or removed."""


def find_difference(quarantine: Quarantine, base: str, commits: Sequence[PushedCommit]) -> Difference:
    pushed = commits[-1].oid
    fields = iter(quarantine.git("diff-tree", "-r", "-z", "--no-renames", base, pushed).split(b"\0")[:-1])
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    ignored = []
    for row, name in zip(fields, fields, strict=True):
        *_, old, new, status = row.decode().split()
        if (file := _file(name)).startswith("."):
            ignored.append(file)
            continue
        if status != "A":
            before[file] = old
        if status != "D":
            after[file] = new
    edits = {
        file: Blobs(before.get(file), after.get(file))
        for file in sorted(before.keys() | after.keys())
        if before.get(file) != after.get(file)
    }
    return Difference(edits, _origins(quarantine, base, commits, edits), ignored)


def files_by_commit(quarantine: Quarantine, commits: Sequence[PushedCommit]) -> dict[str, set[str]]:
    """The files that each of these commits changes. None of them may be a merge."""
    touched: dict[str, set[str]] = {commit.oid: set() for commit in commits}
    command = ("diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames")
    fields = iter(quarantine.git(*command, lines=touched).split(b"\0")[:-1])
    files: set[str] = set()
    for field in fields:
        if field.startswith(b":"):
            files.add(_file(next(fields)))
        else:
            files = touched[field.decode()]
    return touched


def _origins(
    quarantine: Quarantine, base: str, commits: Sequence[PushedCommit], edits: Mapping[str, Blobs]
) -> dict[str, str]:
    """Find the moves. Going commit by commit first follows a note that was renamed, then rewritten."""
    left = {file for file, edit in edits.items() if edit.before}
    arrived = {file for file, edit in edits.items() if edit.after}
    origins: dict[str, str] = {}
    if not (left and arrived):
        return origins
    searches = [[f"{commits[-1].oid} {base}"]]
    if len(commits) > 1:
        searches.insert(0, [commit.oid for commit in commits if len(commit.parents) == 1])
    for pairs in searches:
        for file, origin in _chained(_renames(quarantine, pairs)).items():
            if origin in left and file in arrived and origin != file and kind_of(origin) == kind_of(file):
                origins[file] = origin
                left.remove(origin)
                arrived.remove(file)
    return origins


def _chained(renames: Iterator[tuple[str, str]]) -> dict[str, str]:
    origins: dict[str, str] = {}
    vacated: set[str] = set()
    for old, new in renames:
        # What leaves a name that was vacated before, and that nothing moved to, is a new note.
        if old in origins or old not in vacated:
            origins[new] = origins.pop(old, old)
        vacated.add(old)
    return origins


def _renames(quarantine: Quarantine, pairs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Git's renames, as (old, new). If comparing contents takes too long, only equal files are paired."""
    command = [
        "diff-tree",
        "--stdin",
        "-r",
        "-z",
        "--no-commit-id",
        "--name-status",
        "--diff-filter=R",
        "-l2000",
    ]
    for likeness in ("-M50%", "-M100%"):
        with suppress(subprocess.TimeoutExpired):
            found = run_git(
                quarantine.path, *command, likeness, stdin=as_lines(pairs), seconds=_RENAME_SECONDS
            )
            fields = found.split(b"\0")
            return zip(map(_file, fields[1::3]), map(_file, fields[2::3]), strict=True)
    return iter(())


def _file(name: bytes) -> str:
    return normalize("NFC", decoded(name))
