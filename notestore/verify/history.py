"""Whether each commit's trailers follow from those before, and its tree from its trailers."""

from collections.abc import Iterator, Sequence

from notestore.change import Blob, Change, Revision
from notestore.git import layout
from notestore.git.libgit2 import pygit2
from notestore.git.pack import ObjectType, PackBuilder
from notestore.git.repository import Repository
from notestore.git.tree import Tree
from notestore.verify.finding import Finding

_HINT = "Something other than notestore has changed this history. Recover it from a backup."


class HistoryCheck:
    """Takes a repository's first-parent commits in order, from the root."""

    def __init__(self, repository: Repository, now: int | None) -> None:
        self.misdated: list[int] = []
        """With `now`, the times of the changes that a wrong clock has dated."""
        self._now = now
        self._entry = 0
        self._repository = repository
        self._sizes = pygit2.Odb(str(repository.path / "objects"))
        self._heads: dict[str, Revision] = {}
        self._time = 0
        self._tree: Tree | None = None

    def check(self, commits: Sequence[str]) -> Iterator[Finding]:
        name = self._repository.path.name
        for oid, change in self._repository.changes(commits):
            if self._now is not None and change.is_misdated(self._now):
                self.misdated.append(change.header.time)
            try:
                faults = [*self._check_tree(oid, change), *self._check_trailers(change)]
            except (TypeError, ValueError, LookupError, AttributeError):
                faults = ["has a trailer with a malformed value"]
                self._load(self._repository.commit(oid).tree)
            for fault in faults:
                yield Finding(file=name, message=f"{name}: the commit {oid} {fault}.", hint=_HINT)

    def _check_tree(self, oid: str, change: Change) -> Iterator[str]:
        pack, read = PackBuilder(), self._repository.objects.read
        if self._tree is None:
            self._tree = Tree()
            for file, content in layout.FIRST_FILES.items():
                self._tree.put(file, pack.add(ObjectType.BLOB, content), read)
        revised = (entry.note for entry in change.entries if isinstance(entry, Revision))
        layout.apply_change(self._tree, change, {note: self._heads.get(note) for note in revised}, pack, read)
        if self._tree.write(pack) != (actual := self._repository.commit(oid).tree):
            yield "has other files than its trailers say"
            # Going on from what is really there keeps one fault from being reported for every later commit.
            self._load(actual)

    def _load(self, tree: str) -> None:
        self._tree = Tree()
        self._tree.load(tree, self._repository.objects.read)

    def _check_trailers(self, change: Change) -> Iterator[str]:
        if change.header.time < self._time:
            yield "is dated before its parent"
        self._time = change.header.time
        for entry in change.entries:
            if entry.entry <= self._entry:
                yield f"has the entry {entry.entry} after the entry {self._entry}"
            self._entry = entry.entry
            if entry.blob and not self._holds(entry.blob):
                yield f"names {entry.blob.oid} as {entry.blob.size} bytes of {entry.file}, which it is not"
            if isinstance(entry, Revision):
                if (head := self._heads.get(entry.note)) and entry.seq <= head.seq:
                    yield f"has revision {entry.seq} of {entry.path} after revision {head.seq}"
                self._heads[entry.note] = entry

    def _holds(self, blob: Blob) -> bool:
        return blob.oid in self._sizes and self._sizes.read_header(blob.oid) == (
            int(ObjectType.BLOB),
            blob.size,
        )
