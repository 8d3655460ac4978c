"""What must hold of a rollback after any history, one full of earlier rollbacks and clashing names too."""

import random
from contextlib import suppress

import pytest

from notestore.errors import Conflict, Exists, InvalidPath, InvalidRequest, NotFound
from notestore.operations.activity import activity
from notestore.operations.batch import batch
from notestore.operations.listing import list_notes
from notestore.operations.reading import read
from notestore.operations.rollback.plan import rollback
from tests.support import fsck

PATHS = ["a", "A", "b", "a.md/c", "f/a", "f/b", "F/c", "f/g/a", "g/a"]
FOLDERS = ["f", "F", "g", "f/g"]


def state(access):
    return {item.id: (item.path, read(access, path=item.path).content) for item in list_notes(access).items}


def entries_of_run(access, run):
    return {(entry.note_id, entry.change_id) for entry in activity(access, run=run, limit=200).items}


def operation(chance, access, line):
    live, gone = list_notes(access).items, list_notes(access, deleted=True).items
    choices = [{"op": "write", "path": chance.choice(PATHS), "content": line}]
    if live:
        note = chance.choice(live)
        named = {"path": note.path, "base_revision": note.revision}
        lines = read(access, path=note.path).content.splitlines(keepends=True)
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randint(0, 1)] = [line] * chance.randint(0, 1)
        choices += [
            *[{"op": "write", "content": "".join(lines), **named}] * 3,
            {"op": "edit", "append": line, **named},
            {"op": "move", "to": chance.choice(PATHS), **named},
            {"op": "delete", **named},
            {"op": "move", "folder": chance.choice(FOLDERS), "to": chance.choice(FOLDERS)},
        ]
    if live or gone:
        note = chance.choice(live + gone)
        seq = chance.randint(1, note.revision)
        choices.append({"op": "restore", "id": note.id, "seq": seq, "base_revision": note.revision})
    return chance.choice(choices)


@pytest.mark.parametrize("seed", range(3))
def test_any_time_comes_back_and_the_last_change_can_always_be_undone(seed, store, access, clock, repository):
    chance, past = random.Random(seed), [(clock.mark(), {})]
    for step in range(120):
        before, change, run = past[-1][1], None, chance.choice("xyz")
        if (roll := chance.random()) < 0.06:
            time, then = chance.choice(past)
            change = rollback(access, at=time, force=True, reason="r").change_id
            assert state(access) == then
        elif roll < 0.2:
            how = chance.choice(["skip", "overwrite"])
            made = entries_of_run(access, run)
            done = rollback(access, run=run, on_conflict=how, force=True, reason="r")
            change, plan = done.change_id, done.plan
            named = {note.id for note in (*plan.notes, *plan.conflicts, *plan.unrestorable)}
            undone = {(each.id, each.change_id) for each in plan.already_undone}
            assert plan.selected == len({change for _, change in made})
            assert undone <= made
            assert all(note in named for note, _ in made - undone)
        else:
            with suppress(Conflict, Exists, InvalidPath, InvalidRequest, NotFound):
                steps = [operation(chance, access, f"line {step} of {run}\n")]
                change = batch(access, operations=steps, run=run, reason="r").change_id
        if change and chance.random() < 0.3:
            after = state(access)
            undo = rollback(access, change_id=change, force=True, reason="r")
            assert state(access) == before
            if undo.applied and chance.random() < 0.7:
                rollback(access, change_id=undo.change_id, force=True, reason="r")
                assert state(access) == after
        past.append((clock.mark(), now := state(access)))
        assert len({path.lower() for path, _ in now.values()}) == len(now)
        assert not {"f", "F"} <= {path.split("/")[0] for path, _ in now.values()}
    store.close()
    fsck(repository)
