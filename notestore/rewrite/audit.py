"""Reading a replayed history back from git, to see that nothing changed but what was meant to."""

from dataclasses import replace

from notestore.change import Change, Revision
from notestore.errors import Corrupt
from notestore.git.program import run_git
from notestore.rewrite.replay import Replay


class Audit:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._old_checked: str | None = None
        self._new_checked: str | None = None
        self._heads: dict[str, tuple[Revision, Revision]] = {}

    def check(self) -> None:
        """Check what has been replayed since the last call, and the heads as they are now."""
        old, new = self._replay.old, self._replay.new
        old_tip, new_tip = self._replay.reached, new.log.head()
        old_line = old.line(old_tip, after=self._old_checked) or []
        new_line = new.line(new_tip, after=self._new_checked) or []
        if len(old_line) != len(new_line):
            raise _mismatch("the number of changes")
        for (_, before), (_, after) in zip(old.changes(old_line), new.changes(new_line), strict=True):
            self._check_change(before, after)
        self._check_tree(old_tip, new_tip)
        self._old_checked, self._new_checked = old_tip, new_tip

    def _check_change(self, old: Change, new: Change) -> None:
        edit = self._replay.edit
        if (old.header.id, edit.time(old), len(old.entries)) != (
            new.header.id,
            new.header.time,
            len(new.entries),
        ):
            raise _mismatch(f"the change {old.header.id}")
        for before, after in zip(old.entries, new.entries, strict=True):
            if before.thinned or edit.thins(before):
                intact = after.thinned and (before.entry, before.seq, before.file) == (
                    after.entry,
                    after.seq,
                    after.file,
                )
            else:
                intact = after == replace(before, blob=edit.blob(before))
            if not intact or (after.blob and not self._replay.new.objects.has(after.blob.oid)):
                raise _mismatch(f"entry {before.entry}")
            if isinstance(before, Revision) and isinstance(after, Revision):
                self._heads.pop(before.note, None)
                if before.blob != after.blob:
                    self._heads[before.note] = (before, after)

    def _check_tree(self, old_tip: str, new_tip: str) -> None:
        expected = {old.file: new.blob.oid if new.blob else "0" * 40 for old, new in self._heads.values()}
        listed = run_git(
            self._replay.combined.path, "diff-tree", "-r", "-z", "--no-renames", old_tip, new_tip
        )
        fields = listed.decode().split("\0")
        found = {
            file: row.split(" ")[3]
            for row, file in zip(fields[::2], fields[1::2], strict=False)
            if not file.startswith(".notestore/")
        }
        if found != expected:
            raise _mismatch(min(dict(found.items() ^ expected.items())))


def _mismatch(what: str) -> Corrupt:
    return Corrupt(
        f"The rewritten history would have differed in {what}, so nothing was removed.",
        hint="Run notestore verify, and please report this.",
    )
