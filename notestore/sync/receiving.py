"""Bringing the workspace's changes to the disk, merged with the disk's own where both have changed."""

from dataclasses import dataclass, field
from typing import BinaryIO

from notestore.control.fingerprints import REDACTED
from notestore.git.pack import blob_of
from notestore.paths import kind_of
from notestore.progress import Progress
from notestore.sync.comparing import Contested, Steps, Strangers
from notestore.sync.placing import Placement, Placer, Removal
from notestore.sync.reading import Reader, Seen
from notestore.sync.report import Tally
from notestore.sync.state import Base, Head, State
from notestore.sync.transfer import Content, Transfer
from notestore.text.merge import merge


@dataclass
class Receiver:
    """For one pass."""

    reader: Reader
    placer: Placer
    state: State
    transfer: Transfer
    tally: Tally
    revived: dict[str, str] = field(default_factory=dict)
    """For each edited file whose note was deleted, the id to bring back."""

    def receive(self, steps: Steps, progress: Progress) -> None:
        fetch = self.transfer.contents
        contents = fetch([each for base, head, _ in steps.contested for each in (base, head)])
        for contested in steps.contested:
            if removal := self._settle(contested, next(contents), next(contents)):
                steps.removals.append(removal)
        contents = fetch([each.head for each in steps.strangers])
        for strangers in steps.strangers:
            self._introduce(strangers, next(contents))
        self.placer.remove(steps.removals)
        for move in steps.moves:
            self.placer.move(*move)
        contents = fetch([each.head for each in steps.incoming])
        for done, (head, over) in enumerate(steps.incoming):
            progress("Receiving", done, len(steps.incoming))
            self._place(head, next(contents), over, secret=head.redacted)
        self.placer.flush()

    def _settle(self, contested: Contested, old: Content, theirs: Content) -> Removal | None:
        """Gives the removal of a file that is to be set aside with nothing in its place."""
        base, head, seen = contested
        if old.hash is None:
            # Retention removes revisions too. A note outside the folder shows no sign of which it was.
            redacted = head.redacted or (head.file is None and self.transfer.workspace.redactions > 0)
        else:
            redacted = old.hash != base.hash
        if head.file is None and redacted:
            # No file has this hash, so the one that comes out is kept.
            return Removal(seen, base._replace(hash=""), secret=True)
        if head.file is None:
            self.state.forget(base.id)
            self.revived[seen.file] = base.id
            self.tally.steps += 1
        elif redacted or old.data is None or theirs.data is None or kind_of(seen.file) != "note":
            self._place(head, theirs, seen, keep=True, secret=redacted)
        elif theirs.hash != head.hash:
            self.reader.changed_meanwhile(seen.file)
        elif (ours := self.reader.read(seen)) is not None:
            merged = merge(old.data.decode(), ours.decode(), theirs.data.decode())
            if merged.conflicts:
                self._place(head, theirs, seen, keep=True)
            else:
                self._place(head, theirs, seen, merged=merged.text.encode())
        return None

    def _introduce(self, strangers: Strangers, theirs: Content) -> None:
        (head, seen), secret = strangers, False
        if kind_of(seen.file) == "note" and theirs.data is not None and theirs.hash == head.hash:
            if (ours := self.reader.read(seen)) is None:
                return
            if _plain(ours) == _plain(theirs.data):
                self.state.rebase(Base(head.id, seen.file, head.revision, head.hash))
                self.tally.steps += 1
                return
            marks = theirs.data.count(REDACTED.encode()) > ours.count(REDACTED.encode())
            secret = marks and self.transfer.workspace.redactions > 0
        self._place(head, theirs, seen, keep=True, secret=secret)

    def _place(
        self,
        head: Head,
        content: Content,
        over: Seen | None,
        *,
        merged: bytes | None = None,
        keep: bool = False,
        secret: bool = False,
    ) -> None:
        assert head.file
        file, data = over.file if over else head.file, content.data if merged is None else merged

        def write(target: BinaryIO) -> bool:
            if content.hash == head.hash and data is not None:
                target.write(data)
            elif content.hash != head.hash or not self.transfer.download(head, target):
                # The workspace has moved on since its heads were listed.
                self.reader.changed_meanwhile(file)
                return False
            return True

        known = self.state.bases.rows.get(head.id)
        base = Base(head.id, known.file if known else head.file, head.revision, head.hash)
        hashed = head.hash if merged is None else blob_of(merged).oid
        self.placer.place(Placement(file, hashed, base, over, keep, secret), write)


def _plain(text: bytes) -> bytes:
    """Less what an import or a checkout on Windows changes."""
    return text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
