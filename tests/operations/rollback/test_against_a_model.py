"""Three keys work at random on the same notes. Undoing one must give what a plain model says.

The model never compares texts. It keeps who did what to each line, path and note, and leaves one key out.
"""

import random
from dataclasses import dataclass, field
from itertools import count, dropwhile

import pytest

from notestore.operations.listing import list_notes
from notestore.operations.moving import delete, move
from notestore.operations.reading import read
from notestore.operations.rollback.plan import rollback
from notestore.operations.writing import edit, write

UNDONE, OTHERS = "agent", ("editor", "scribe")
TOPICS = ("budget", "schedule", "risks", "venue", "guests", "music")
PATHS = [f"{folder}n{number}" for folder in ("", "f/", "f/g/") for number in range(5)]


@dataclass
class Note:
    """Each line, and the path, is the list of (key, value) that it has had."""

    id: str
    creator: str
    paths: list
    lines: list
    editors: set = field(default_factory=set)
    deleter: str | None = None
    revision: int = 0

    @property
    def now(self):
        return None if self.deleter else (self.paths[-1][1], "".join(line[-1][1] for line in self.lines))

    @property
    def conflicts(self):
        if self.deleter in OTHERS:
            return False
        if self.creator == UNDONE:
            return bool(self.editors - {UNDONE})
        since = (dropwhile(lambda key: key != UNDONE, [key for key, _ in past]) for past in self.pasts)
        return any(set(keys) - {UNDONE} for keys in since)

    @property
    def pasts(self):
        return [self.paths, *self.lines]

    @property
    def without(self):
        if self.deleter in OTHERS or self.creator == UNDONE:
            return None
        path, *lines = ([value for key, value in past if key != UNDONE][-1:] for past in self.pasts)
        return path[0], "".join(line[0] for line in lines if line)


def act(chance, key, door, notes, serial):
    live = [note for note in notes if note.now]
    free = sorted(set(PATHS) - {note.now[0] for note in live})
    what = chance.choices(["create", "append", "replace", "move", "delete"], [3, 5, 4, 2, 1])[0]
    if free and (what == "create" or not live):
        lines, path = [f"{topic}: {serial}\n" for topic in TOPICS], chance.choice(free)
        made = write(door, path=path, content="".join(lines), reason="r")
        notes.append(
            Note(made.id, key, [(key, path)], [[(key, line)] for line in lines], revision=made.revision)
        )
        return
    note = chance.choice(live)
    common = {"path": note.now[0], "base_revision": note.revision, "reason": "r"}
    unvisited = sorted(set(free) - {path for _, path in note.paths})
    if what == "delete":
        made, note.deleter = delete(door, **common), key
    elif what == "move" and unvisited:
        note.paths.append((key, chance.choice(unvisited)))
        made = move(door, to=note.paths[-1][1], **common)
    elif what == "replace":
        index = chance.randrange(len(TOPICS))
        note.lines[index].append((key, f"{TOPICS[index]}: {serial}\n"))
        made = edit(door, expect=note.lines[index][-2][1], replace=note.lines[index][-1][1], **common)
    else:
        note.lines.append([(key, f"line {serial} by {key}\n")])
        made = edit(door, append=note.lines[-1][0][1], **common)
    note.revision = made.revision
    note.editors.add(key)


def expected(notes):
    """Each note's path and text after the undo, and the notes that are left alone for a conflict."""
    left = {note.id for note in notes if note.conflicts}
    while True:
        states = {
            note.id: state for note in notes if (state := note.now if note.id in left else note.without)
        }
        paths = [path for path, _ in states.values()]
        crowded = {
            note.id
            for note in notes
            if note.id in states
            and paths.count(path := states[note.id][0]) > 1
            and (note.now is None or note.now[0] != path)
        }
        if not crowded:
            return states, left
        left |= crowded


def state(access):
    return {item.id: (item.path, read(access, path=item.path).content) for item in list_notes(access).items}


@pytest.mark.parametrize("seed", range(15))
def test_undoing_one_key_leaves_what_the_others_did(seed, store, access):
    chance, notes, serials = random.Random(seed), [], count(100)
    doors = {
        key: store.authenticate(store.keys.add(access.record.id, key, "write", 0)[0])
        for key in (UNDONE, *OTHERS)
    }
    for key in [*chance.choices(OTHERS, k=10), *chance.choices(list(doors), k=50)]:
        act(chance, key, doors[key], notes, next(serials))
    before = {note.id: note.now for note in notes if note.now}
    after, left = expected(notes)
    request = {"prefix": doors[UNDONE].caller.actor.prefix, "on_conflict": "skip", "reason": "r"}
    assert state(access) == before

    undo = rollback(access, **request)
    assert {conflict.id for conflict in undo.plan.conflicts} == left
    assert state(access) == after
    assert not rollback(access, **request).applied
    if undo.applied:
        rollback(access, change_id=undo.change_id, reason="r")
        assert state(access) == before
        rollback(access, **request)
        assert state(access) == after
