"""A scratch repository that holds a push while it is judged. It reads our objects and never writes there."""

import errno
import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.durable import opened, sync
from notestore.git.commits import parse_commit
from notestore.git.pack import FRESH
from notestore.git.program import complaint, run_git
from notestore.git.reachability import as_lines
from notestore.git.repository import empty_repository
from notestore.git.streaming import SMALL_BYTES
from notestore.git.trailers import CHANGE
from notestore.push.pack_limits import check_chains, measure_pack
from notestore.push.refusals import malformed
from notestore.settings import Settings

_OUR_COMMITTER = b"\ncommitter notestore <> "
_SUBJECT_CHARS = 1000


class PushedCommit(NamedTuple):
    oid: str
    tree: str
    parents: list[str]
    subject: str
    change_id: str | None
    """What a commit that looks like ours says it is. It can only ever count against the push."""


class Quarantine:
    def __init__(self, path: Path, repository: Path) -> None:
        self.path = path
        # Our configuration is what bounds git's memory.
        self.objects = empty_repository(path).objects
        ours = os.path.relpath(repository / "objects", path / "objects")
        (path / "objects/info/alternates").write_text(f"{ours}\n")

    def git(self, *arguments: str, lines: Iterable[str] = ()) -> bytes:
        return run_git(self.path, *arguments, stdin=as_lines(lines))

    def take(self, pack: BinaryIO, cut_at: Collection[str], settings: Settings) -> None:
        """Unpack from where the file stands. The commits `cut_at` may come without their parents."""
        start = pack.tell()
        bases = measure_pack(pack, settings)
        if cut_at:
            (self.path / "shallow").write_bytes(as_lines(cut_at))
        os.lseek(pack.fileno(), start, os.SEEK_SET)
        # Our own check of paths refuses all that hasDotgit does, and can say which file it was.
        arguments = ["index-pack", "--stdin", "--fix-thin", "--strict=hasDotgit=ignore"]
        try:
            run_git(self.path, *arguments, stdin=pack)
        except subprocess.CalledProcessError as error:
            raise _explain(complaint(error)) from None
        for index in (self.path / "objects/pack").glob("*.idx"):
            rows = map(
                str.split, run_git(self.path, "show-index", stdin=index.read_bytes()).decode().splitlines()
            )
            check_chains(bases, {oid: int(offset) for offset, oid, *_ in rows})

    def commit(self, oid: str) -> PushedCommit:
        data = self.objects.read(oid)
        tree, parents, message = parse_commit(data)
        change_id = None
        if _OUR_COMMITTER in data.partition(b"\n\n")[0]:
            change_id = message.partition(f"\n{CHANGE}: ")[2][:64].partition("\n")[0] or None
        subject = message.lstrip()[:_SUBJECT_CHARS].partition("\n\n")[0]
        return PushedCommit(oid, tree, parents, subject, change_id)

    def commits(self, pushed: str, tip: str) -> list[PushedCommit]:
        """The pushed commits that `tip` does not reach, parents first."""
        rows = self.git("rev-list", "--topo-order", "--reverse", "--parents", pushed, f"^{tip}")
        # Git's word on the parents counts: a commit can be made to read otherwise to a simpler parser.
        return [
            self.commit(oid)._replace(parents=parents)
            for oid, *parents in map(str.split, rows.decode().splitlines())
        ]

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        rows = self.git("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", lines=oids)
        return {oid: int(size) for oid, size in map(str.split, rows.decode().splitlines())}

    def pack(self, pushed: str, tip: str) -> Path:
        """A synced pack of what `pushed` needs beyond `tip`, without whatever else the client sent."""
        arguments = ["pack-objects", "--revs", "--delta-base-offset", "--quiet", str(self.path / "pack")]
        name = self.git(*arguments, lines=[pushed, f"^{tip}"]).decode().strip()
        made = self.path / f"pack-{name}.pack"
        # Beside writes only fresh packs are merged, and a day's small pushes would slow every read.
        pack = made.with_stem(f"{FRESH}-{name}") if made.stat().st_size <= SMALL_BYTES else made
        for suffix in (".pack", ".idx"):
            with opened(made.with_suffix(suffix).rename(pack.with_suffix(suffix))) as descriptor:
                sync(descriptor)
        return pack


def _explain(said: str) -> Exception:
    for full in (errno.ENOSPC, errno.EDQUOT):
        if os.strerror(full) in said:
            return OSError(full, os.strerror(full))
    return malformed(said)
