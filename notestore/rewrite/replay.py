"""Writing the edited history into a repository of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from notestore.change import Change, Revision
from notestore.errors import Busy
from notestore.git.pack import ObjectType
from notestore.git.packing import repack
from notestore.git.program import run_git
from notestore.git.repository import Line, Repository, empty_repository
from notestore.rewrite.edit import Edit
from notestore.settings import MIB

_FLUSH_BYTES = 16 * MIB


class Replay:
    """`new` comes to hold every object of the edited history, and no other."""

    def __init__(self, old: Repository, edit: Edit, new: Path, combined: Path) -> None:
        self.old = old
        self.new = empty_repository(new)
        self.combined = empty_repository(combined)
        """A scratch repository that sees the objects of both the old and the new."""
        (combined / "objects" / "info" / "alternates").write_text(
            f"{old.path / 'objects'}\n{new / 'objects'}\n"
        )
        self.edit = edit
        self._reached: str | None = None
        self._diverged = False
        self._heads: dict[str, Revision] = {}
        self._line = Line(self.new)

    def copy(self) -> None:
        """The bulk is written in `combined`, from which git then picks the objects that are still used."""
        tip = self._replay(self._unseen(), Line(self.combined), copy_blobs=False)
        repack(self.combined.path)
        arguments = [
            "pack-objects",
            "--revs",
            "--delta-base-offset",
            "--quiet",
            str(self.new.path / "objects/pack/pack"),
        ]
        run_git(self.combined.path, *arguments, stdin=f"{tip}\n".encode())
        self.new.log.set_head(tip)
        run_git(self.new.path, "fsck", "--connectivity-only", "--no-dangling", "--no-progress")
        self._line.start_at(tip)
        # From here on `new` would lack the second parent of any commit that was taken over as it is.
        self._diverged = True

    def catch_up(self) -> int:
        """Replay what has been written since, and say how many commits that was."""
        if commits := self._unseen():
            self.new.log.set_head(self._replay(commits, self._line, copy_blobs=True))
        return len(commits)

    @property
    def reached(self) -> str:
        """The last old commit that has been replayed."""
        assert self._reached
        return self._reached

    def _unseen(self) -> list[str]:
        commits = self.old.line(self.old.log.head(), after=self._reached)
        if commits is None:
            raise Busy(
                "Another program moved the branch. Nothing was removed.", hint="Try again.", retryAfter=1
            )
        return commits

    def _replay(self, commits: Sequence[str], line: Line, *, copy_blobs: bool) -> str:
        for oid, change in self.old.changes(commits):
            # The first commit holds nothing of anyone's.
            edited = self.edit.apply(change) if self._reached else change
            if not self._diverged and (edited != change or self.edit.drops_push(change)):
                self._diverged = True
                line.start_at(self.reached)
                # A fetch names commits by id alone, and every clone of the old history names this one.
                edited = replace(edited, retired=(*edited.retired, oid))
            revisions = [entry for entry in edited.entries if isinstance(entry, Revision)]
            if self._diverged:
                self._add_blobs(change, edited, line, unchanged_too=copy_blobs)
                line.add(
                    self._without_push(edited), {each.note: self._heads.get(each.note) for each in revisions}
                )
            self._heads |= {revision.note: revision for revision in revisions}
            self._reached = oid
            if line.pack.size > _FLUSH_BYTES:
                line.flush()
        if line.pack.objects:
            line.flush()
        return line.tip or self.reached

    def _add_blobs(self, change: Change, edited: Change, line: Line, *, unchanged_too: bool) -> None:
        for old, new in zip(change.entries, edited.entries, strict=True):
            if old.blob and new.blob and (unchanged_too or old.blob != new.blob):
                data = self.old.objects.read(old.blob.oid)
                line.pack.add(
                    ObjectType.BLOB, data if old.blob == new.blob else self.edit.content(data), new.blob.oid
                )

    def _without_push(self, change: Change) -> Change:
        """Pushed commits would keep removed text alive. Their ids stay, so that they can be refused later."""
        if change.pushed is None:
            return change
        dropped = run_git(self.old.path, "rev-list", change.pushed, f"^{self.reached}").decode().split()
        return replace(change, pushed=None, retired=(*change.retired, *dropped))
