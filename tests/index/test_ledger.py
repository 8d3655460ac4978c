"""What the writer remembers, and the rows that it holds back, must change no answer."""

import json
import random
from contextlib import suppress

import pytest

from notestore.errors import NotestoreError
from notestore.operations.listing import list_notes
from notestore.operations.moving import delete, move
from notestore.operations.rollback.plan import rollback
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from tests.support import git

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


@pytest.mark.parametrize("seed", range(3))
def test_the_revisions_at_a_file_are_those_that_git_has_for_it(access, repository, seed):
    chance = random.Random(seed)
    for _ in range(120):
        operation, fields = random_request(chance, access)
        if operation is delete and chance.random() < 0.6:
            operation, fields = write, fields | {"content": "edited"}
        made = operation.submit(access, operation.parse(fields | {"reason": "test"}))
        if not made.exception() and chance.random() < 0.2:
            with suppress(NotestoreError):
                rollback(access, change_id=made.result().reply.change_id, reason="test")
    trailers = git(repository, "log", "--format=%(trailers:key=Revision,valueonly)", "main")
    logged = [json.loads(line) for line in trailers.splitlines() if line]
    assert {each["op"] for each in logged} == {"add", "update", "move", "delete"}

    def compare(view):
        for file in {each["file"] for each in logged} | {"never.md"}:
            entries = {each["seq"]: each["entry"] for each in logged if each["file"] == file}
            for number in range(len(logged) + 2):
                numbered, last = view.index.revision_at(file, number), view.index.last_at(file, number)
                assert (numbered and numbered.entry) == entries.get(number)
                so_far = (seq for seq, entry in entries.items() if entry <= number)
                assert (last and last.seq) == max(so_far, default=None)

    access.read(compare)
