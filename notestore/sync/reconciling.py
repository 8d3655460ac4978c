"""One round of a pass: compare each file with its base and its head, and take the next step for it.

A step may need another after it. A merge, for one, is first written to the disk with the head as its base,
and the next round sends it as a plain edit. So each state in between is one that a later pass can go on from.
"""

from dataclasses import dataclass
from typing import BinaryIO

from notestore.control.fingerprints import REDACTED
from notestore.git.pack import blob_of
from notestore.paths import kind_of
from notestore.progress import Progress
from notestore.sync.placing import Placement, Placer
from notestore.sync.reading import Reader, Seen
from notestore.sync.renames import find_renames
from notestore.sync.report import Problem, Tally
from notestore.sync.scanning import Tree, is_temporary
from notestore.sync.sending import Outgoing, Sender
from notestore.sync.state import STATE_FOLDER, Base, Head, State
from notestore.sync.transfer import Content, Transfer
from notestore.text.merge import merge

MOST_DELETIONS = 20


@dataclass
class Sides:
    """What the rounds of one pass share."""

    tree: Tree
    reader: Reader
    sender: Sender
    state: State
    transfer: Transfer
    placer: Placer
    tally: Tally
    progress: Progress
    force: bool
    formerly: dict[str, str]
    """For each edited file whose note was deleted, the id to bring back."""


class Round:
    def __init__(self, sides: Sides) -> None:
        self.left_out: list[str] = []
        self._sides = sides
        self._tree, self._reader, self._state, self._placer = (
            sides.tree,
            sides.reader,
            sides.state,
            sides.placer,
        )
        self._heads = sides.state.heads.rows
        self._outgoing: list[Outgoing] = []
        self._removals: list[tuple[Seen, Base, bool]] = []
        self._moves: list[tuple[Seen, Base, str]] = []
        self._incoming: list[tuple[Head, Seen | None]] = []
        self._contested: list[tuple[Base, Head, Seen]] = []
        self._strangers: list[tuple[Head, Seen]] = []

    def run(self) -> None:
        sides = self._sides
        self._tree.scan()
        self._reader.begin()
        self._compare()
        sent = sides.sender.send(self._outgoing, sides.transfer, sides.tally, sides.progress)
        self._merge()
        self._meet()
        self._placer.remove(self._removals)
        for move in self._moves:
            self._placer.move(*move)
        self._receive()
        self._placer.flush()
        if sent:
            sides.transfer.refresh()

    def _compare(self) -> None:
        files, bases = self._tree.files, self._state.bases.rows
        arrivals = {head.file: head for head in self._heads.values() if head.file}
        tracked, missing = set(), []
        for base in list(bases.values()):
            tracked.add(base.file)
            if (found := files.get(base.file)) is None:
                if not self._tree.is_hidden(base.file):
                    missing.append(base)
            elif (found.stamp != base.stamp or base.id in self._heads) and (
                seen := self._look(base.file, base)
            ):
                self._compare_note(base, seen)
        new, untracked = {}, sorted(files.keys() - tracked)
        for done, file in enumerate(untracked):
            self._sides.progress("Reading", done, len(untracked))
            if is_temporary(file) and file not in arrivals:
                self.left_out.append(file)
            elif seen := self._look(file, None):
                new[file] = seen

        def allowed(base: Base, seen: Seen) -> bool:
            return seen.file not in arrivals or arrivals[seen.file].id == base.id

        renamed = (
            find_renames(missing, list(new.values()), allowed, self._reader, self._sides.transfer)
            if missing
            else {}
        )
        for base in missing:
            if seen := renamed.get(base.id):
                del new[seen.file]
                self._compare_note(base, seen)
        self._compare_missing([base for base in missing if base.id not in renamed])
        for file, head in arrivals.items():
            if head.id not in bases and file not in tracked and head.id in self._heads:
                self._compare_arrival(file, head, new.get(file))
        formerly = self._sides.formerly
        self._outgoing += [
            Outgoing("added", file, formerly.get(file), None, seen)
            for file, seen in new.items()
            if file not in arrivals
        ]

    def _look(self, file: str, base: Base | None) -> Seen | None:
        return self._reader.look(file, base, self._sides.transfer.workspace.limits)

    def _compare_note(self, base: Base, seen: Seen) -> None:
        head = self._heads.get(base.id) or Head(base.id, base.file, base.revision, base.hash)
        edited, renamed = seen.hash != base.hash, seen.file != base.file
        if head.file is None:
            if edited or renamed:
                self._contested.append((base, head, seen))
            else:
                self._removals.append((seen, base, head.redacted))
        elif head.file != base.file and seen.file == head.file:
            self._rebase(base._replace(file=head.file))
        elif head.file != base.file and not self._placer.obstacle(head.file):
            self._moves.append((seen, base, head.file))
        elif head.file != base.file and not edited:
            # Out of the way, it lets notes that swap their names arrive as new ones.
            self._removals.append((seen, base, head.redacted))
        elif seen.hash != head.hash and head.hash != base.hash:
            if edited:
                self._contested.append((base, head, seen))
            else:
                self._incoming.append((head, seen))
        elif seen.hash == head.hash and (head.revision, head.hash) != (base.revision, base.hash):
            self._rebase(base._replace(revision=head.revision, hash=head.hash, stamp=0))
        elif renamed and head.file == base.file:
            self._outgoing.append(
                Outgoing("moved", seen.file, base.id, head.revision, seen if edited else None)
            )
        elif edited:
            self._outgoing.append(Outgoing("updated", head.file, base.id, head.revision, seen))
        else:
            self._state.rebase(base._replace(inode=seen.found.inode, stamp=seen.stamp))

    def _compare_missing(self, missing: list[Base]) -> None:
        state, deletions = self._state, []
        settled = all([self._reader.stays_missing(base.file) for base in missing])  # noqa: C419
        outdated = []
        for base in missing:
            head = self._heads.get(base.id)
            if head and (head.file, head.hash) != (base.file, base.hash):
                outdated.append(base)
            else:
                deletions.append(Outgoing("deleted", base.file, base.id, (head or base).revision))
        emptied = not any(not is_temporary(file) for file in self._tree.files)
        too_many = len(deletions) > MOST_DELETIONS or emptied or state.position.holding
        if deletions and too_many and not self._sides.force:
            # A file that arrives in an empty folder must not make the loss of the others look ordinary.
            if settled or (emptied and self._heads):
                state.update(holding=True)
            if state.position.holding:
                self._reader.problems[""] = _held(len(deletions), emptied=emptied)
        else:
            state.update(holding=False)
            self._outgoing += deletions if settled else []
        for base in outdated if settled else ():
            # It is deleted on both sides, or the workspace's edit wins and arrives as a new file.
            state.forget(base.id)
            self._sides.tally.steps += 1

    def _compare_arrival(self, file: str, head: Head, seen: Seen | None) -> None:
        """A note that has no base here."""
        if seen and seen.hash == head.hash:
            self._rebase(Base(head.id, file, head.revision, head.hash, seen.found.inode, seen.stamp))
        elif seen:
            self._strangers.append((head, seen))
        elif file in self._tree.files:
            return
        elif obstacle := self._placer.obstacle(file):
            self._reader.problems[file] = Problem.of(
                file,
                f"It is only in the workspace, since the disk has something else under the name {obstacle}.",
                "Rename one of the two. This disk may ignore case.",
            )
        else:
            self._incoming.append((head, None))

    def _merge(self) -> None:
        """Both sides have changed these."""
        wanted = [each for base, head, _ in self._contested for each in (base, head)]
        contents = self._sides.transfer.contents(wanted)
        for base, head, seen in self._contested:
            old, theirs = next(contents), next(contents)
            if old.hash is None:
                # Retention removes revisions too. A note outside the folder shows no sign of which it was.
                redacted = head.redacted or (
                    head.file is None and self._sides.transfer.workspace.redactions > 0
                )
            else:
                redacted = old.hash != base.hash
            if head.file is None and redacted:
                self._removals.append((seen, base._replace(hash=""), True))
            elif head.file is None:
                self._state.forget(base.id)
                self._sides.formerly[seen.file] = base.id
                self._sides.tally.steps += 1
            elif redacted or old.data is None or theirs.data is None or kind_of(seen.file) != "note":
                self._place(head, theirs, seen, keep=True, secret=redacted)
            elif theirs.hash != head.hash:
                self._reader.changed_meanwhile(seen.file)
            elif (ours := self._reader.read(seen)) is not None:
                merged = merge(old.data.decode(), ours.decode(), theirs.data.decode())
                if merged.conflicts:
                    self._place(head, theirs, seen, keep=True)
                else:
                    self._place(head, theirs, seen, merged=merged.text.encode())

    def _meet(self) -> None:
        """A file and a note of one name that have no base in common."""
        contents = self._sides.transfer.contents([head for head, _ in self._strangers])
        for (head, seen), theirs in zip(self._strangers, contents, strict=True):
            secret = False
            if kind_of(seen.file) == "note" and theirs.data is not None and theirs.hash == head.hash:
                if (ours := self._reader.read(seen)) is None:
                    continue
                if _plain(ours) == _plain(theirs.data):
                    self._rebase(Base(head.id, seen.file, head.revision, head.hash))
                    continue
                marks = theirs.data.count(REDACTED.encode()) > ours.count(REDACTED.encode())
                secret = marks and self._sides.transfer.workspace.redactions > 0
            self._place(head, theirs, seen, keep=True, secret=secret)

    def _receive(self) -> None:
        contents = self._sides.transfer.contents([head for head, _ in self._incoming])
        for done, ((head, over), content) in enumerate(zip(self._incoming, contents, strict=True)):
            self._sides.progress("Receiving", done, len(self._incoming))
            self._place(head, content, over, secret=head.redacted)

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
            elif content.hash != head.hash or not self._sides.transfer.download(head, target):
                # The workspace has moved on since its heads were listed.
                self._reader.changed_meanwhile(file)
                return False
            return True

        known = self._state.bases.rows.get(head.id)
        base = Base(head.id, known.file if known else head.file, head.revision, head.hash)
        hashed = head.hash if merged is None else blob_of(merged).oid
        self._placer.place(Placement(file, hashed, base, over, keep, secret), write)

    def _rebase(self, base: Base) -> None:
        self._state.rebase(base)
        self._sides.tally.steps += 1


def _plain(text: bytes) -> bytes:
    """Less what an import or a checkout on Windows changes."""
    return text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _held(count: int, *, emptied: bool) -> Problem:
    gone = "The folder is empty" if emptied else f"{count:,} {'files are' if count > 1 else 'file is'} gone"
    return Problem.of(
        ".",
        f"{gone}, and nothing was deleted in the workspace.",
        "To delete them there too, sync once with --force."
        f" To get them back, remove the folder's {STATE_FOLDER} and sync again.",
    )
