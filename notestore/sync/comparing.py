"""Comparing files with their bases and their heads, to find the next step for each.

Only the unsettled files and the notes with a new head are looked at, so the size of the folder plays no part.
"""

from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

from notestore.progress import Progress
from notestore.sync.layout import Layout
from notestore.sync.placing import Move, Removal
from notestore.sync.reading import Reader, Seen
from notestore.sync.renames import find_displaced, find_renames
from notestore.sync.report import Problem, Tally
from notestore.sync.scanning import Tree, is_temporary
from notestore.sync.sending import Outgoing
from notestore.sync.state import STATE_FOLDER, Base, Head, State
from notestore.sync.transfer import Transfer

_MOST_DELETIONS = 20


class Incoming(NamedTuple):
    head: Head
    over: Seen | None


class Contested(NamedTuple):
    """A note that both sides have changed."""

    base: Base
    head: Head
    seen: Seen


class Strangers(NamedTuple):
    """A note and a file of one name that have no base in common."""

    head: Head
    seen: Seen


@dataclass
class Steps:
    outgoing: list[Outgoing] = field(default_factory=list)
    incoming: list[Incoming] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    contested: list[Contested] = field(default_factory=list)
    strangers: list[Strangers] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    """For one round. Where the two sides already agree, it moves the base itself."""

    tree: Tree
    reader: Reader
    layout: Layout
    state: State
    transfer: Transfer
    tally: Tally
    force: bool

    def __post_init__(self) -> None:
        self._steps = Steps()
        self._bases, self._heads = self.state.bases, self.state.heads.rows
        self._arrivals = {
            head.file: head
            for head in self._heads.values()
            if head.file and not ((base := self._bases.rows.get(head.id)) and base.file == head.file)
        }
        """The notes that the workspace has under a name that is new to the disk."""
        self._present: list[tuple[Base, Seen]] = []
        self._missing: list[Base] = []
        self._new: dict[str, Seen] = {}
        self._rename_awaited = False

    def steps(self, progress: Progress) -> Steps:
        self._look(self._unsettled(), progress)
        self._wait_together()
        self._follow_renames()
        vacant = [(file, head) for file, head in self._arrivals.items() if not self._bases.at(file)]
        for base, seen in self._present:
            self._compare_note(base, seen)
        self._compare_missing()
        for file, head in vacant:
            if head.id not in self._bases.rows and head.id in self._heads:
                self._compare_arrival(file, head, self._new.get(file))
        self._steps.outgoing += [
            Outgoing("added", file, content=seen)
            for file, seen in self._new.items()
            if file not in self._arrivals
        ]
        return self._steps

    def _unsettled(self) -> list[str]:
        bases, files = self._bases, self.tree.files

        def is_settled(file: str) -> bool:
            found, known = files.get(file), bases.at(file)
            return len(known) == 1 and known[0].stamp == found.stamp if found else not known

        changed = self.tree.take_changed()
        bases.unsettled = set(filterfalse(is_settled, [*changed, *bases.unsettled.difference(changed)]))
        return sorted(bases.unsettled | {bases.rows[note].file for note in self._heads if note in bases.rows})

    def _look(self, files: list[str], progress: Progress) -> None:
        limits = self.transfer.workspace.limits
        for done, file in enumerate(files):
            progress("Reading", done, len(files))
            bases = self._bases.at(file)
            if file not in self.tree.files:
                self._missing += () if self.tree.is_hidden(file) else bases
            elif bases:
                self._present += [
                    (base, seen) for base in bases if (seen := self.reader.look(file, base, limits))
                ]
            elif is_temporary(file) and file not in self._arrivals:
                self._steps.left_out.append(file)
            elif seen := self.reader.look(file, None, limits):
                self._new[file] = seen

    def _wait_together(self) -> None:
        """One end of a rename must not go ahead while the other has yet to come to rest."""
        inodes = {self.tree.files[file].inode for file in self.reader.waits}
        inodes |= {base.inode for file in self.reader.waits for base in self._bases.at(file)}
        inodes.discard(0)
        self._present = [
            (base, seen) for base, seen in self._present if inodes.isdisjoint((base.inode, seen.found.inode))
        ]
        self._new = {file: seen for file, seen in self._new.items() if seen.found.inode not in inodes}
        self._rename_awaited = any(base.inode in inodes for base in self._missing)

    def _follow_renames(self) -> None:
        """Give each renamed note its file, which then no longer counts as new."""

        def allowed(base: Base, seen: Seen) -> bool:
            return seen.file not in self._arrivals or self._arrivals[seen.file].id == base.id

        edited = [(base, seen) for base, seen in self._present if seen.hash != base.hash]
        displaced = find_displaced(edited, list(self._new.values()), allowed)
        self._new |= {seen.file: seen for base, seen in edited if base.id in displaced}
        for seen in displaced.values():
            del self._new[seen.file]
        self._present = [(base, displaced.get(base.id, seen)) for base, seen in self._present]
        if self._missing:
            new = list(self._new.values())
            renamed = find_renames(self._missing, new, allowed, self.reader, self.transfer)
            self._present += [
                (base, self._new.pop(renamed[base.id].file)) for base in self._missing if base.id in renamed
            ]
            self._missing = [base for base in self._missing if base.id not in renamed]

    def _compare_note(self, base: Base, seen: Seen) -> None:
        steps = self._steps
        head = self._heads.get(base.id) or Head(base.id, base.file, base.revision, base.hash)
        edited, renamed, moved = seen.hash != base.hash, seen.file != base.file, head.file != base.file
        if head.file is None:
            if edited or renamed:
                steps.contested.append(Contested(base, head, seen))
            else:
                steps.removals.append(Removal(seen, base, head.redacted))
        elif moved and seen.file == head.file:
            self._rebase(base._replace(file=head.file))
        elif moved and not (self._bases.at(head.file) or self.layout.obstacle(head.file)):
            steps.moves.append(Move(seen, base, head.file))
        elif moved and not edited:
            # Out of the way, it lets notes that swap their names arrive as new ones.
            steps.removals.append(Removal(seen, base, head.redacted))
        elif head.hash not in (seen.hash, base.hash):
            if edited:
                steps.contested.append(Contested(base, head, seen))
            else:
                steps.incoming.append(Incoming(head, seen))
        elif seen.hash == head.hash and (head.revision, head.hash) != (base.revision, base.hash):
            # Without its stamp, a file that this pass has just moved would look freshly written.
            inode, stamp = (base.inode, 0) if renamed else (seen.found.inode, seen.stamp)
            self._rebase(base._replace(revision=head.revision, hash=head.hash, inode=inode, stamp=stamp))
        elif renamed and not moved:
            steps.outgoing.append(
                Outgoing("moved", seen.file, base.id, head.revision, seen if edited else None)
            )
        elif edited:
            steps.outgoing.append(Outgoing("updated", head.file, base.id, head.revision, seen))
        else:
            self.state.rebase(base._replace(inode=seen.found.inode, stamp=seen.stamp))

    def _compare_missing(self) -> None:
        # A list, since each file's wait begins when it is asked about.
        long_gone = [self.reader.stays_missing(base.file) for base in self._missing]
        lasting = all(long_gone) and not self._rename_awaited
        deletions = []
        for base in self._missing:
            head = self._heads.get(base.id)
            if not head or (head.file, head.hash) == (base.file, base.hash):
                deletions.append(Outgoing("deleted", base.file, base.id, (head or base).revision))
        if self._may_delete(len(deletions), lasting=lasting):
            self._steps.outgoing += deletions
        if lasting:
            for note in {base.id for base in self._missing} - {each.note for each in deletions}:
                # It is deleted on both sides, or the workspace's edit wins and arrives as a new file.
                self.state.forget(note)
                self.tally.steps += 1

    def _may_delete(self, count: int, *, lasting: bool) -> bool:
        state = self.state
        emptied = all(map(is_temporary, self.tree.files))
        if self.force or not count or not (count > _MOST_DELETIONS or emptied or state.position.holding):
            state.update(holding=False)
            return lasting
        # A file that arrives in an empty folder must not make the loss of the others look ordinary.
        if lasting or (emptied and self._heads):
            state.update(holding=True)
        if state.position.holding:
            self.reader.problems[""] = _held(count, emptied=emptied)
        return False

    def _compare_arrival(self, file: str, head: Head, seen: Seen | None) -> None:
        """A note that has no base here."""
        if seen and seen.hash == head.hash:
            self._rebase(Base(head.id, file, head.revision, head.hash, seen.found.inode, seen.stamp))
        elif seen:
            self._steps.strangers.append(Strangers(head, seen))
        elif file in self.tree.files:
            return
        elif obstacle := self.layout.obstacle(file):
            self.reader.problems[file] = Problem.of(
                file,
                f"It is only in the workspace, since the disk has something else under the name {obstacle}.",
                "Rename one of the two. This disk may ignore case.",
            )
        else:
            self._steps.incoming.append(Incoming(head, None))

    def _rebase(self, base: Base) -> None:
        self.state.rebase(base)
        self.tally.steps += 1


def _held(count: int, *, emptied: bool) -> Problem:
    gone = "The folder is empty" if emptied else f"{count:,} {'files are' if count > 1 else 'file is'} gone"
    return Problem.of(
        ".",
        f"{gone}, and nothing was deleted in the workspace.",
        "Stop any watcher of this folder. Then, to delete them there too, sync once with --force."
        f" To get them back, remove the folder's {STATE_FOLDER} and sync again.",
    )
