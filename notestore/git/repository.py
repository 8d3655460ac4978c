"""A workspace's bare repository: making one, reading its changes, and adding commits."""

import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from notestore.change import Actor, Change, Header, Revision
from notestore.durable import sync_folder, write_synced
from notestore.errors import Corrupt, InvalidRequest
from notestore.git import layout
from notestore.git.commits import Commit, commit_body, format_commit, parse_commit
from notestore.git.objects import Objects
from notestore.git.pack import ObjectType, PackBuilder
from notestore.git.trailers import parse_message
from notestore.git.tree import Tree
from notestore.storage.log import BRANCH, Log

# Hiding the refs from receive-pack refuses a push that names this folder and so passes by the write path.
# With precious objects, git gc removes nothing. It would take the pack of a write under way for garbage.
_CONFIG = b"""\
[core]
\trepositoryformatversion = 0
\tbare = true
\tfsync = objects,derived-metadata,reference
\tbigFileThreshold = 8m
\tdeltaBaseCacheLimit = 32m
\tpackedGitWindowSize = 8m
\tpackedGitLimit = 64m
[extensions]
\tpreciousObjects = true
[pack]
\tthreads = 1
\twindowMemory = 32m
\tdeltaCacheSize = 32m
[gc]
\tauto = 0
\tpackRefs = false
[receive]
\thideRefs = refs/
"""
_FOLDERS = ("objects/pack", "objects/info", "objects", "refs/heads", "refs", "info")
# Looking for deltas between files that are compressed already is slow, and finds none.
_COMPRESSED = "jpg jpeg png gif webp heic avif mp3 m4a ogg mp4 mov webm pdf zip gz docx xlsx pptx"
_ATTRIBUTES = "".join(f"*.{end} -delta\n" for end in f"{_COMPRESSED} {_COMPRESSED.upper()}".split()).encode()
_SETTINGS = {"config": _CONFIG, "info/attributes": _ATTRIBUTES}


class Repository:
    def __init__(self, path: Path, log: Log | None = None) -> None:
        self.path = path
        self.log = log or Log(path)
        self.objects = Objects(path)

    def commit(self, oid: str) -> Commit:
        return parse_commit(self.objects.read(oid))

    def line(self, tip: str, *, after: str | None = None) -> list[str] | None:
        """The first-parent commits after one, oldest first, or None if that one is not among them."""
        commits: list[str] = []
        oid: str | None = tip
        while oid != after:
            if oid is None:
                return None
            commits.append(oid)
            oid = next(iter(self.commit(oid).parents), None)
        return commits[::-1]

    def changes(self, commits: Sequence[str]) -> Iterator[tuple[str, Change]]:
        for oid in commits:
            try:
                yield oid, parse_message(self.commit(oid).message)
            except ValueError as error:
                raise Corrupt(
                    f"{self.path.name}/{BRANCH} reaches the commit {oid}, which notestore did not write.",
                    hint="Point the branch back at the commit before it, and import that work instead.",
                    file=f"{self.path.name}/{BRANCH}",
                ) from error

    def check_format(self, tip: str) -> None:
        tree = Tree()
        tree.load(self.commit(tip).tree, self.objects.read)
        oid = tree.find(layout.FORMAT_FILE, self.objects.read)
        if not oid or self.objects.read(oid) != layout.FIRST_FILES[layout.FORMAT_FILE]:
            raise Corrupt(
                f"{self.path.name} is not in format {layout.FORMAT}, the one that this notestore reads.",
                hint="If a newer notestore wrote it, upgrade.",
                file=f"{self.path.name}:{layout.FORMAT_FILE}",
            )


class Line:
    """Commits that are added in memory, one after another, until `flush` makes their objects durable.

    Moving the ref is the caller's. After a failure the line is in no known state: start a new one.
    """

    def __init__(self, repository: Repository) -> None:
        self.tip: str | None = None
        self.pack = PackBuilder()
        self._repository = repository
        self._tree = Tree()
        self._stored_bytes: int | None = None

    def start_at(self, tip: str) -> None:
        self._stored_bytes = None
        if tip != self.tip:
            self._repository.check_format(tip)
            self._tree.load(self._repository.commit(tip).tree, self._read)
            self.tip = tip

    def size(self) -> int:
        """With what is not written yet. The log is measured once, since it cannot grow while it is locked."""
        if self._stored_bytes is None:
            self._stored_bytes = self._repository.log.size()
        return self._stored_bytes + self.pack.size

    def has_room(self, file: str) -> bool:
        return self._tree.has_room(file, self._read)

    def add_root(self, change: Change) -> str:
        for file, content in layout.FIRST_FILES.items():
            self._tree.put(file, self.pack.add(ObjectType.BLOB, content), self._read)
        return self.add(change, {})

    def add(self, change: Change, before: Mapping[str, Revision | None], body: bytes = b"") -> str:
        """The change's blobs are in `pack` or in the repository. `body` is its `commit_body`, if at hand."""
        layout.apply_change(self._tree, change, before, self.pack, self._read)
        parents = filter(None, (self.tip, change.pushed))
        commit = format_commit(self._tree.write(self.pack), parents, body or commit_body(change))
        self.tip = self.pack.add(ObjectType.COMMIT, commit)
        return self.tip

    def rows_held(self) -> int:
        return self._tree.rows_held()

    def flush(self) -> None:
        self.take_pack().write(f"{self._repository.path}/objects/pack")

    def take_pack(self) -> PackBuilder:
        """The objects added so far, which the caller now makes durable."""
        pack, self.pack = self.pack, PackBuilder()
        return pack

    def _read(self, oid: str) -> bytes:
        pending = self.pack.objects.get(oid)
        return pending[1] if pending else self._repository.objects.read(oid)


def empty_repository(path: Path) -> Repository:
    """With our configuration, and as yet no commit."""
    path.mkdir(mode=0o700)
    for folder in reversed(_FOLDERS):
        (path / folder).mkdir(mode=0o700)
    for name, content in _SETTINGS.items():
        write_synced(path / name, [content])
    write_synced(path / "HEAD", [f"ref: {BRANCH}\n".encode()])
    return Repository(path)


def adopt_repository(path: Path) -> None:
    """Give one that was put in place our configuration. A clone's own also holds the key in its URL."""
    foreign = [
        name for name in (".git", "shallow", "objects/info/alternates", "reftable") if (path / name).exists()
    ]
    if foreign or not (path / "objects").is_dir():
        raise InvalidRequest(
            f"{path.name} is in the way, and is not a bare repository that holds all of its own history.",
            hint="Move it aside, or replace it with a plain git clone --bare.",
        )
    path.chmod(0o700)
    for folder in reversed(_FOLDERS):
        (path / folder).mkdir(mode=0o700, exist_ok=True)
    for name, content in _SETTINGS.items():
        if not (file := path / name).exists() or file.read_bytes() != content:
            write_synced(partial := file.with_suffix(".new"), [content])
            partial.replace(file)
            sync_folder(file.parent)


def create_repository(path: Path) -> None:
    """The folder appears whole or not at all. The caller keeps others away, and syncs its name."""
    partial = path.with_name(f".{path.name}.new")
    shutil.rmtree(partial, ignore_errors=True)
    repository = empty_repository(partial)
    line = Line(repository)
    # Dated 1970, so that a history imported on top of it is still in order.
    header = Header(secrets.token_hex(16), 0, Actor("user", "notestore", "local"), "created")
    root = line.add_root(Change(header, ()))
    line.flush()
    repository.log.set_head(root)
    for folder in (*_FOLDERS, "."):
        sync_folder(partial / folder)
    partial.rename(path)
