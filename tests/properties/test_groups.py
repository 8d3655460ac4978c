"""What the writer keeps in memory, inside a group and between groups, must never change an answer."""

import random
import re

import pytest

from notestore.errors import NotestoreError
from notestore.operations.batch import batch
from notestore.operations.corrections import correct
from notestore.operations.moving import delete, delete_folder, move
from notestore.operations.restoring import restore
from notestore.operations.rollback.plan import rollback
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import edit, write
from notestore.storage.file_locks import locked
from notestore.store import Store
from notestore.verify.data_folder import verify
from tests.support import git

# Twins by case, and a folder that has a note's file name.
PATHS = ["a", "A", "b", "f/a", "f/b", "F/c", "f/g/a", "a.md/b"]
OPERATIONS = {each.name: each for each in (write, edit, move, delete, delete_folder, restore)}


def step(rng, access):
    path, other = rng.sample(PATHS, 2)
    head = access.read(lambda view: view.index.at_file(f"{path}.md"))
    seq, text = head.seq if head else 1, f"{rng.random()}\n"
    base = {"path": path, "baseRevision": seq + (rng.random() < 0.1)}
    anywhere = [("write", base | {"content": text}), ("restore", base | {"seq": rng.randint(1, seq)})]
    on_free = [("write", {"path": path, "content": text})] * 4
    on_live = [("edit", {"path": path, "append": text}), ("move", base | {"to": other}), ("delete", base)]
    if rng.random() < 0.1:
        return rng.choice(
            [("deleteFolder", {"folder": "f"}), ("move", {"folder": "f/g", "to": "f"}), *on_free]
        )
    return rng.choice(anywhere + (on_live if head and not head.tombstone else on_free))


def request(rng, access, earlier):
    luck, why = rng.random(), {"reason": "test", "run": f"run-{len(earlier) // 4}"}
    if luck < 0.1 and earlier:
        return rng.choice(earlier[-5:])
    if luck < 0.15:
        return rollback, why | {"run": f"run-{len(earlier) // 4 - 1}", "onConflict": "skip"}
    if luck < 0.2:
        return correct, why | {"path": rng.choice(PATHS), "text": "wrong"}
    why["idempotencyKey"] = str(len(earlier))
    if luck < 0.5:
        steps = [step(rng, access) for _ in range(rng.randint(2, 3))]
        return batch, why | {"operations": [{"op": name} | fields for name, fields in steps]}
    name, fields = step(rng, access)
    return OPERATIONS[name], why | fields


def answer(future):
    try:
        said = repr(future.result())
    except NotestoreError as error:
        said = f"{error.code} {error.message} {error.hint}"
    return re.sub(r"(nt|cr)_\w{12}|[0-9a-f]{16,}", "ID", said)


@pytest.mark.parametrize("seed", range(4))
def test_requests_in_groups_get_the_answers_that_each_would_get_alone(
    store, settings, clock, access, repository, data, seed, long
):
    rng, requests, accepted = random.Random(seed), [], 0
    create_workspace(store, workspace="alone")
    alone = store.access("alone", access.caller)
    with Store(settings, clock) as other_process:
        for _ in range(200 if long else 15):
            group, expected = [], []
            for _ in range(rng.randint(1, 20)):
                operation, fields = request(rng, alone, requests)
                requests.append((operation, fields))
                group.append((operation, operation.parse(fields)))
                future = operation.submit(alone, group[-1][1])
                expected.append(answer(future))
                accepted += future.exception() is None
                # Its writer forgets all that it knew.
                alone.workspace.close()
            door = rng.choice([access, access, other_process.access("default", access.caller)])
            with locked(repository):
                futures = [operation.submit(door, parsed) for operation, parsed in group]
            assert [answer(future) for future in futures] == expected
    assert len(requests) / 4 < accepted < len(requests) * 3 / 4
    files = [git(each, "ls-tree", "-r", "main") for each in (repository, data / "workspaces/alone.git")]
    assert len({tuple(re.findall(r".*\.md$", each, re.MULTILINE)) for each in files}) == 1
    assert verify(store) == []
