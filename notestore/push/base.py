"""Where a pushed branch parted from main, and telling a clone what main has, so that it sends little."""

import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from notestore.change import Revision
from notestore.errors import Conflict
from notestore.git.libgit2 import pygit2
from notestore.git.repository import Repository
from notestore.index.rows import THINNED
from notestore.index.snapshot import NEWEST
from notestore.operations.activity import OPS
from notestore.paths import kind_of
from notestore.push.quarantine import Quarantine
from notestore.push.refusals import PULL_AND_PUSH
from notestore.text.merge import merge
from notestore.workspace.view import View

_SPACING = 32


class Base(NamedTuple):
    commit: str
    """Holds all that both the push and main have. The push is the difference from it."""
    in_clone: str
    """The same commit, unless that had to be made here from two."""
    entry: int
    """The last entry of main that the clone has seen."""
    placed: dict[str, str]
    """The id of each note that the clone's own pushes since that entry have added or moved, by its file."""


def landmarks(view: View) -> Iterator[str]:
    """Commits of main: all of the latest, and ever fewer of the older.

    Git leaves out of a push only what lies below a commit that the server names and the clone has. Told
    of the tip alone, a clone that is behind would send its whole history.
    """
    index, distance = view.index, 0
    before = index.state.entry + 1
    while entry := index.entry(next(index.entry_ids("", (*OPS, THINNED), before=before), 0)):
        yield index.change_of(entry).oid
        # Counted in steps, not by entry numbers, which jump after a recovery.
        distance += (step := 1 + distance // _SPACING)
        before = entry.entry + 1 - step


def find_base(quarantine: Quarantine, repository: Repository, pushed: str, tip: str) -> Base:
    try:
        bases = quarantine.git("merge-base", "--all", pushed, tip).decode().split()
    except subprocess.CalledProcessError as error:
        if error.returncode != 1:
            raise
        raise Conflict(
            "The pushed commits share no history with this workspace.",
            hint="Clone it and copy your files in, or bring the history in with notestore import.",
        ) from None
    if len(bases) > 2:
        message = "The pushed commits merge several lines that main has merged too."
        raise Conflict(message, hint="Bring main in first:", commands=PULL_AND_PUSH)
    rows = quarantine.git("rev-list", "--first-parent", "--parents", "--reverse", tip, f"^{pushed}")
    unseen = {oid: parents for oid, *parents in map(str.split, rows.decode().splitlines())}
    entries = (entry.entry - 1 for _, change in repository.changes(list(unseen)) for entry in change.entries)
    commit = _joined(quarantine, *bases) if len(bases) == 2 else bases[0]
    return Base(commit, bases[0], next(entries, NEWEST), _placed(quarantine, repository, pushed, unseen))


def _placed(
    quarantine: Quarantine, repository: Repository, pushed: str, unseen: dict[str, list[str]]
) -> dict[str, str]:
    """`unseen` has the parents of each commit of main that the clone lacks, oldest first."""
    if not unseen:
        return {}
    last_seen = next(iter(unseen.values()))[0]
    own = set(quarantine.git("rev-list", pushed, f"^{last_seen}").decode().split())
    pushes = [oid for oid, parents in unseen.items() if own.intersection(parents[1:])]
    return {
        entry.file: entry.note
        for _, change in repository.changes(pushes)
        for entry in change.entries
        if isinstance(entry, Revision) and entry.op in ("add", "move")
    }


def _joined(quarantine: Quarantine, first: str, second: str) -> str:
    """Merge two bases. A clone has two if it pushes, and then merges a main that it fetched earlier."""
    repository = pygit2.Repository(str(quarantine.path))
    index = repository.merge_commits(pygit2.Oid(hex=first), pygit2.Oid(hex=second))
    for sides in list(index.conflicts or ()):
        present = [side for side in sides if side]
        for path in {side.path for side in present}:
            del index.conflicts[path]
        kept = present[-1]
        if len(present) == 3 and kind_of(kept.path) == "note":
            texts = (quarantine.objects.read(str(side.id)).decode() for side in present)
            kept.id = repository.create_blob(merge(*texts).text.encode())
        index.add(kept)
    author = pygit2.Signature("notestore", "notestore")
    return str(repository.create_commit(None, author, author, "", index.write_tree(repository), []))
