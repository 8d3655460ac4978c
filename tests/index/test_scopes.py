import random
from itertools import product

from notestore.index.browsing import count_entries
from notestore.index.runs import last_run
from notestore.operations.corrections import correct
from notestore.operations.moving import move
from notestore.operations.writing import write
from notestore.store import Access
from notestore.verify.data_folder import verify

FOLDERS = ["", "a/", "a/b/", "a0/", "é OR/"]
RUNS = [None, "one", "One", 'two" OR *']


def test_every_mix_of_filters_finds_the_entries_that_pass_whether_they_are_settled_or_not(store, access):
    chance, heads, made = random.Random(1), {}, []
    other = store.access("default")
    for number in range(300):
        door: Access = chance.choice([access, other])
        run, path = chance.choice(RUNS), f"{chance.choice(FOLDERS)}n{number}"
        op = chance.choice(["add", "update", "update", "move", "correct"]) if heads else "add"
        if op == "add":
            reply = write(door, path=path, content="new", reason="test", run=run)
            note, paths = reply.id, [path]
        else:
            note = chance.choice(sorted(heads))
            old, base = heads[note]
            paths = [old]
            if op == "correct":
                correct(door, path=old, text="wrong")
                made.append((op, note, paths, door.caller.actor.prefix, None))
                continue
            if op == "move":
                reply = move(door, path=old, to=path, base_revision=base, reason="test", run=run)
                paths.append(path)
            else:
                reply = write(door, path=old, content=str(number), base_revision=base, reason="test", run=run)
        heads[note] = paths[-1], reply.revision
        made.append((op, note, paths, door.caller.actor.prefix, run))

    def compare(view):
        prefixes = [None, access.caller.actor.prefix, other.caller.actor.prefix]
        every = ["add", "update", "move", "correct"]
        for scope, ops, prefix, run, (after, before) in product(
            [*FOLDERS, made[0][1]], [every, ["move"], []], prefixes, RUNS, [(0, 999), (100, 257), (256, 290)]
        ):
            expected = [
                entry
                for entry, (op, note, paths, by, in_run) in enumerate(made, 1)
                if after < entry < before and op in ops and prefix in (None, by) and run in (None, in_run)
                if scope == note or any(path.startswith(scope) for path in paths)
            ]
            filters = {"after": after, "before": before, "prefix": prefix, "run": run}
            assert list(view.index.entry_ids(scope, ops, newest_first=False, **filters)) == expected
            assert list(view.index.entry_ids(scope, ops, **filters)) == expected[::-1]
            count = count_entries(
                view.index, scope, ops, range(after + 1, before), prefix=prefix, run=run, most=50
            )
            assert count == min(50, len(expected))
        assert last_run(view.index, prefixes[1], "a", "p") == "one"

    access.read(compare)
    assert verify(store) == []
