"""A workspace as lists in memory: the documented rules, with no git, no index and no code of the product.

A note is its place in `Model.notes`. Each operation returns the notes that it touched, or raises `Refused`.
"""

from dataclasses import dataclass, field
from itertools import count, pairwise

DAY = 86_400_000


class Refused(Exception):
    """Holds the error's code."""


@dataclass
class Revision:
    seq: int
    file: str
    content: str | None
    """None for a tombstone."""
    change: int
    order: int
    anew: bool = False
    thinned: bool = False
    back_to: int | None = None
    """For a tombstone, the earlier one that it went back to."""

    @property
    def live(self):
        return self.content is not None

    @property
    def lost(self):
        return self.thinned and self.live


@dataclass
class Model:
    notes: list[list[Revision]] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    """Of each change that is complete."""
    corrections: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The open ones, each with its note and text."""

    def head(self, note):
        return self.notes[note][-1]

    def live(self, before=None):
        """By note, its revision now, or as it was before a change."""
        states = {note: self.state(note, before) for note in range(len(self.notes))}
        return {note: state for note, state in states.items() if state and state.live}

    def state(self, note, before=None):
        return next((each for each in self.notes[note][::-1] if before is None or each.change < before), None)

    def at(self, file):
        """The note there now, else the last one deleted there."""
        there = [note for note in range(len(self.notes)) if self.head(note).file == file]
        return max(there, key=lambda note: (self.head(note).live, self.head(note).order), default=None)

    def kept(self):
        return [(note, each) for note, line in enumerate(self.notes) for each in line if not each.thinned]

    def revise(self, steps, *, clash="exists", anew=False):
        """Each step is a note, or None for a new one, a file and a content."""
        touched = []
        for note, file, content in sorted(steps, key=lambda step: step[2] is not None):
            if note is None:
                note = len(self.notes)
                self.notes.append([])
            every = [each for line in self.notes for each in line]
            used = [each.seq for each in [*self.notes[note], *(each for each in every if each.file == file)]]
            seq = max(used, default=0) + 1
            self.notes[note].append(Revision(seq, file, content, len(self.times), len(every), anew))
            touched.append((note, self.head(note)))
        files = sorted(f"{head.file}/" for head in self.live().values())
        require(not any(later.startswith(file) for file, later in pairwise(files)), clash)
        return touched

    def current(self, file, base):
        note = self.at(file)
        require(note is not None and self.head(note).seq == base, "conflict")
        return note

    def was_anothers(self, file, base, note):
        others = (each for other, line in enumerate(self.notes) if other != note for each in line)
        return any((each.file, each.seq) == (file, base) for each in others)

    def numbered(self, note, seq):
        return next((each for each in self.notes[note] if each.seq == seq), None)

    def write(self, file, content, base):
        if base is None:
            return self.revise([(None, file, content)])
        note = self.current(file, base)
        return self.revise([(note, file, content)], anew=not self.head(note).live)

    def append(self, file, line):
        note = self.at(file)
        require(note is not None and self.head(note).live, "not_found")
        text = self.head(note).content
        return self.revise([(note, file, text + ("\n" if text[-1:] not in "\n" else "") + line)])

    def replace(self, file, expect, replacement, base):
        note = self.at(file)
        require(note is not None, "conflict")
        head, read = self.head(note), self.numbered(note, base)
        if read is head:
            require(head.live, "not_found")
            require(head.content.count(expect) == 1, "invalid_request")
        else:
            require(read and head.live and not self.was_anothers(file, base, note), "conflict")
            require(not any(each.anew for each in self.notes[note] if each.seq > base), "conflict")
            require(read.thinned or (read.content or "").count(expect) == 1, "conflict")
            require(head.content.count(expect) == 1, "conflict")
        return self.revise([(note, file, head.content.replace(expect, replacement))])

    def move(self, file, to, base):
        note = self.current(file, base)
        require(self.head(note).live, "not_found")
        require(to != file, "exists")
        return self.revise([(note, to, self.head(note).content)])

    def inside(self, folder):
        return {note: head for note, head in self.live().items() if head.file.startswith(f"{folder}/")}

    def move_folder(self, folder, to):
        require(not f"{to}/".startswith(f"{folder}/"), "invalid_request")
        require(heads := self.inside(folder), "not_found")
        return self.revise(
            [(note, to + head.file[len(folder) :], head.content) for note, head in heads.items()]
        )

    def delete(self, file, base):
        note = self.at(file)
        if note is not None and not self.head(note).live and self.numbered(note, base):
            require(base == self.head(note).seq or not self.was_anothers(file, base, note), "conflict")
            return [(note, self.head(note))]
        return self.revise([(self.current(file, base), file, None)])

    def delete_folder(self, folder):
        require(any(line[-1].file.startswith(f"{folder}/") for line in self.notes), "not_found")
        return self.revise([(note, head.file, None) for note, head in self.inside(folder).items()])

    def restore(self, note, seq, base, to):
        head, earlier = self.head(note), self.numbered(note, seq)
        require(head.seq == base, "conflict")
        require(earlier, "not_found")
        require(not earlier.thinned, "thinned")
        if earlier.live:
            return self.revise([(note, to or head.file, earlier.content)])
        if head.live:
            self.revise([(note, head.file, None)])
            self.head(note).back_to = seq
        return [(note, self.head(note))]

    def go_back(self, notes, change):
        """Make these notes what they were before a change, but for those whose text then has been removed."""
        steps = []
        for note in notes:
            head, then = self.head(note), self.state(note, change)
            if not (then and then.live):
                steps += [(note, head.file, None)] * head.live
            elif not then.lost and (then.file, then.content) != (head.file, head.content):
                steps.append((note, then.file, then.content))
        touched = self.revise(steps, clash="conflict")
        for note, head in touched:
            if not head.live and (then := self.state(note, change)):
                head.back_to = then.seq
        return touched

    def thin(self, now, days, is_free):
        """Return how many revisions go."""
        removed = count()
        for line in self.notes:
            # For each tombstone, the revision that replaced it. None while it can still be the head again.
            revived = {}
            for each, successor in reversed(list(zip(line, [*line[1:], None], strict=True))):
                if not each.live:
                    revived.setdefault(each.seq, successor)
                    end = revived[each.seq]
                    limit = min(filter(None, [days, is_free and 365]), default=0)
                    if end is None or now - self.times[end.change] <= limit * DAY:
                        revived[each.back_to] = None
            for each, successor in pairwise(line):
                if not successor.live:
                    successor = revived[successor.seq]
                if each.thinned or successor is None:
                    continue
                written, replaced = self.times[each.change], self.times[successor.change]
                age = (now - replaced) / DAY
                same_day = written // DAY == replaced // DAY
                if (days and age > days) or (is_free and (age > 365 or (age > 30 and same_day))):
                    each.thinned = True
                    next(removed)
        return next(removed)

    def redact(self, secret):
        holding = [(note, each) for note, each in self.kept() if secret in (each.content or "")]
        require(all(each.file.endswith(".md") for _, each in holding), "invalid_request")
        for _, each in holding:
            each.content = each.content.replace(secret, "[redacted]")
        for name, (note, text) in self.corrections.items():
            self.corrections[name] = (note, text.replace(secret, "[redacted]"))
        self.revise([(note, each.file, each.content) for note, each in holding if each is self.head(note)])

    def remove(self, note):
        own = {each.content for other, each in self.kept() if other == note and each.live}
        copies = {each.content for other, each in self.kept() if other != note}
        require(not (own & copies) - {""}, "invalid_request")
        if own:
            head = self.head(note)
            for each in self.notes[note]:
                each.thinned = head.live or each is not head
            self.corrections = {name: each for name, each in self.corrections.items() if each[0] != note}
            self.revise([(note, head.file, None)] * head.live)


def require(condition, code):
    if not condition:
        raise Refused(code)
