"""What the writer remembers, and the rows that it holds back, must change no answer."""

import random

import pytest

from notestore.errors import NotestoreError
from notestore.operations.listing import list_notes
from notestore.operations.moving import delete, move
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write

FOLDERS = ["", "", "a/", "A/", "a/b/", "a/B/", "n.md/"]
NAMES = ["n", "N", "m"]


def outcome(future):
    if error := future.exception():
        assert isinstance(error, NotestoreError)
        return error.code, error.message
    return future.result().reply.model_dump(include={"path", "revision"})


def random_request(chance, access):
    def path():
        return chance.choice(FOLDERS) + chance.choice(NAMES)

    live = list_notes(access).items
    if not live or chance.random() < 0.45:
        return write, {"path": path(), "content": ""}
    note = chance.choice(live)
    fields = {"path": note.path, "baseRevision": note.revision}
    return (delete, fields) if chance.random() < 0.7 else (move, fields | {"to": path()})


@pytest.mark.parametrize("seed", range(4))
def test_changes_in_groups_end_as_they_do_with_a_new_writer_for_each(store, access, seed):
    alone, chance = store.authenticate(create_workspace(store, workspace="alone").key), random.Random(seed)
    for _ in range(8):
        requests, expected = [], []
        for _ in range(12):
            operation, fields = random_request(chance, alone)
            requests.append((operation, operation.parse(fields | {"reason": "test"})))
            expected.append(outcome(operation.submit(alone, requests[-1][1])))
            alone.workspace.close()
        with access.workspace.repository.log.lock():
            futures = [operation.submit(access, request) for operation, request in requests]
        assert list(map(outcome, futures)) == expected
