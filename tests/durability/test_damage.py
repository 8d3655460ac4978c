"""An index is rebuilt whatever happens to it. A repository is never guessed at."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from notestore.git.packing import repack, try_repack
from notestore.jobs.maintenance import maintain
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.store import Store
from notestore.verify.data_folder import verify
from notestore_api.app import create_app
from tests.support import Api, Command, Server, ok, refused

PAGE = 4096


def overwrite(file, offset, data):
    file.chmod(0o600)
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def cut(file, size):
    file.chmod(0o600)
    os.truncate(file, size)


def run_sql(index, statement):
    with closing(sqlite3.connect(index, isolation_level=None)) as connection:
        connection.execute(statement)


def journal(index):
    return index.with_name(f"{index.name}-wal")


def remove_all(index):
    for file in index.parent.glob(f"{index.stem}.*"):
        file.unlink()


HARM_TO_AN_INDEX = {
    "deleted": lambda index: index.unlink(),
    "deleted with all beside it": remove_all,
    "its folder deleted": lambda index: shutil.rmtree(index.parent),
    "emptied": lambda index: cut(index, 0),
    "cut short": lambda index: cut(index, 3 * PAGE + 100),
    "its header zeroed": lambda index: overwrite(index, 0, bytes(100)),
    "its pages zeroed": lambda index: overwrite(index, 2 * PAGE, bytes(30 * PAGE)),
    "its pages scrambled": lambda index: overwrite(index, PAGE, random.Random(0).randbytes(30 * PAGE)),
    "its schema scrambled": lambda index: overwrite(index, PAGE - 300, b"\xff" * 200),
    "its format number scrambled": lambda index: overwrite(index, 47, b"\x63"),
    "its journal deleted": lambda index: journal(index).unlink(missing_ok=True),
    "its journal emptied": lambda index: journal(index).write_bytes(b""),
}
MEDDLING = {
    "of another version": lambda index: run_sql(index, "PRAGMA user_version = 999"),
    "without its state": lambda index: run_sql(index, "DELETE FROM state"),
    "without a table": lambda index: run_sql(index, "DROP TABLE stays"),
}


def fill(api):
    api.write("plans/q1", "one")
    api.write("plans/q1", "two", 1, idempotencyKey="k")
    api.move("plans/q1", "plans/q2", 2)
    api.write("old", "gone")
    api.remove("old", 1)


def replies(api):
    return [
        *(api.items(), api.items(deleted=True), api.read("plans/q2"), api.history("plans/q2")),
        *(
            api.activity(),
            ok(api.get("/search", q="two")),
            api.write("plans/q1", "two", 1, idempotencyKey="k"),
        ),
    ]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One real server, in which each test makes workspaces of its own."""
    command = Command(tmp_path_factory.mktemp("running") / "data")
    operator = "an-operator-key-of-some-length"
    server = Server(command, env={"NOTESTORE_OPERATOR_KEY": operator})

    def new_workspace(name=None):
        name = name or f"w{os.urandom(4).hex()}"
        headers = {"Authorization": f"Bearer {operator}"}
        made = ok(server.client.post("/api/v0/workspaces", json={"workspace": name}, headers=headers))
        return server.api(made["key"], name)

    yield command, new_workspace
    server.kill()


@pytest.mark.parametrize("first", ["read", "write"])
@pytest.mark.parametrize("harm", HARM_TO_AN_INDEX | MEDDLING)
def test_an_index_harmed_at_rest_is_rebuilt_and_every_reply_is_the_same(settings, data, harm, first):
    with TestClient(create_app(store := Store(settings)), base_url="http://127.0.0.1") as client:
        fill(api := Api(client, create_workspace(store, workspace="default").key))
        before = replies(api)
    (HARM_TO_AN_INDEX | MEDDLING)[harm](data / "index/default.sqlite")
    with TestClient(create_app(store := Store(settings)), base_url="http://127.0.0.1") as client:
        api = Api(client, api.key)
        if first == "write":
            refused(api.put("/notes/plans/q2", {"content": "new", "reason": "test"}), 409, "exists")
        assert replies(api) == before
        assert api.write("plans/q2", "three", 3)["revision"] == 4
        assert verify(store) == []


@pytest.mark.parametrize("harm", HARM_TO_AN_INDEX)
def test_an_index_harmed_under_a_running_server_changes_no_reply(running, harm):
    command, new_workspace = running
    fill(api := new_workspace())
    before = replies(api)
    index = command.data / "index" / f"{api.workspace}.sqlite"
    if "journal" not in harm:
        # Otherwise the pages in use are all in the journal, and nothing would notice.
        run_sql(index, "PRAGMA wal_checkpoint(TRUNCATE)")
    HARM_TO_AN_INDEX[harm](index)
    assert replies(api) == before
    assert api.write("plans/q2", "three", 3)["revision"] == 4
    assert api.notes() == {"plans/q2": "three"}
    assert [row["seq"] for row in api.history("plans/q2")["revisions"]] == [4, 3, 2, 1]


def write_many(api, name):
    steps = [{"op": "write", "path": f"{name}/{number}", "content": "x"} for number in range(100)]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))


def test_a_wrong_row_in_the_index_stops_no_write_and_is_named_by_verify(api, store, data):
    fill(api)
    run_sql(data / "index/default.sqlite", "INSERT INTO scoped (rowid, lists) VALUES (2, 'wrong')")
    for name in "abc":
        (problem,) = verify(store)
        assert problem.file == "index/default.sqlite"
        write_many(api, name)


def test_a_row_in_the_way_of_a_write_has_the_index_rebuilt(api, store, data):
    fill(api)
    run_sql(data / "index/default.sqlite", "UPDATE revisions SET entry = 50 WHERE entry = 1")
    write_many(api, "a")
    assert verify(store) == []


def test_damage_that_is_met_after_the_reply_has_the_index_rebuilt(api, access, store, data):
    fill(api)
    access.workspace.close()
    with closing(sqlite3.connect(index := data / "index/default.sqlite")) as connection:
        (page,) = connection.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'scoped_idx'"
        ).fetchone()
    overwrite(index, (page - 1) * PAGE, b"\xff" * PAGE)
    for name in "abc":
        write_many(api, name)
    assert verify(store) == []


@pytest.mark.parametrize("harm", ["its header zeroed", "its journal emptied"])
def test_harm_that_only_a_new_connection_meets_is_mended_too(api, access, data, harm):
    fill(api)
    before, index = api.items(), data / "index/default.sqlite"
    if "journal" not in harm:
        run_sql(index, "PRAGMA wal_checkpoint(PASSIVE)")
    HARM_TO_AN_INDEX[harm](index)

    def read_inside_others(depth):
        return access.read(lambda view: read_inside_others(depth - 1)) if depth else api.items()

    assert read_inside_others(6) == before


def the_pack(repository):
    return max(repository.glob("objects/pack/*.pack"), key=lambda pack: pack.stat().st_size)


def the_ref(repository):
    return repository / "refs/heads/main"


HARM_TO_A_REPOSITORY = {
    "ref zeroed": (the_ref, lambda ref: overwrite(ref, 0, bytes(41))),
    "ref of zeros": (the_ref, lambda ref: ref.write_text("0" * 40 + "\n")),
    "ref emptied": (the_ref, lambda ref: cut(ref, 0)),
    "ref deleted": (the_ref, lambda ref: ref.unlink()),
    "pack cut short": (the_pack, lambda pack: cut(pack, 100)),
    "pack emptied": (the_pack, lambda pack: cut(pack, 0)),
    "pack deleted": (the_pack, lambda pack: pack.unlink()),
    "pack's index cut short": (the_pack, lambda pack: cut(pack.with_suffix(".idx"), 100)),
    "pack's index deleted": (the_pack, lambda pack: pack.with_suffix(".idx").unlink()),
}


HARM_INSIDE = {
    "pack changed inside": (the_pack, lambda pack: overwrite(pack, 3000, b"rot")),
    "pack's index changed inside": (
        the_pack,
        lambda pack: overwrite(pack.with_suffix(".idx"), 8, bytes(1024)),
    ),
}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("with_index", [True, False])
@pytest.mark.parametrize("harm", HARM_TO_A_REPOSITORY)
def test_a_damaged_repository_is_named_and_never_written_over(running, store, data, harm, with_index):
    """It is made elsewhere and adopted once damaged, so that the server has none of it in a cache."""
    (command, new_workspace), name, text = running, f"w{os.urandom(4).hex()}", os.urandom(9000).hex()
    with store:
        access = store.authenticate(create_workspace(store, workspace=name).key)
        write(access, path="plan", content=text, reason="test")
    other = new_workspace()
    other.write("first", "makes the folder of indexes")
    repository = (data / f"workspaces/{name}.git").rename(command.data / f"workspaces/{name}.git")
    for index in data.glob(f"index/{name}.sqlite*") if with_index else ():
        shutil.copy(index, command.data / "index")
    repack(repository)
    whole, (find, damage) = contents(repository), HARM_TO_A_REPOSITORY[harm]
    damage(file := find(repository))
    damaged, api = contents(repository), new_workspace(name)

    for response in (api.get("/notes/plan"), api.put("/notes/new", {"content": "x", "reason": "test"})):
        error = refused(response, 500, "corrupt")
        assert error["details"]["file"].startswith(str(file.relative_to(repository.parent).with_suffix("")))
        assert error["details"]["file"] in error["message"]
    listing = api.get("/notes")
    assert listing.status_code == 500 or [item["path"] for item in ok(listing)["items"]] == ["plan"]
    assert contents(repository) == damaged
    assert other.write("plan", "fine")["revision"] == 1

    for path in whole.keys() - dict(damaged.items() & whole.items()).keys():
        path.write_bytes(whole[path])
    assert api.text("plan") == text
    api.write("new", "x")
    assert api.notes() == {"plan": text, "new": "x"}


@pytest.mark.parametrize("retention_days", [None, 1])
@pytest.mark.parametrize("harm", HARM_TO_A_REPOSITORY | HARM_INSIDE)
def test_packing_and_thinning_leave_a_damaged_file_alone(api, store, clock, repository, harm, retention_days):
    """So putting back the one file is enough, and what is left of it can still be salvaged."""
    texts = {"big": os.urandom(9000).hex(), "small": "two"}
    api.write("big", texts["big"])
    api.write("small", "one")
    api.write("small", "two", 1)
    ok(api.patch("/settings", {"retentionDays": retention_days}))
    clock.advance(days=2)
    whole, (find, damage) = contents(repository), (HARM_TO_A_REPOSITORY | HARM_INSIDE)[harm]
    damage(file := find(repository))
    pair = {path: data for path, data in contents(repository).items() if path.stem == file.stem}

    try_repack(repository)
    maintain(store, store.workspaces.named("default"), trust_clock=True)
    assert contents(repository).items() >= pair.items()
    assert verify(store) != []

    for path in whole:
        if path.stem == file.stem:
            path.write_bytes(whole[path])
    assert api.notes() == texts
    assert verify(store) == []


@pytest.mark.parametrize("end", [".pack", ".idx"])
def test_a_pack_cut_short_while_the_server_has_it_mapped_does_not_kill_the_server(
    serve, api, repository, end
):
    """Old revisions are asked for, since the server has those in no cache."""
    texts = [os.urandom(9000).hex() for _ in range(3)]
    for base, text in enumerate(texts):
        api.write("plan", text, base)
    ok(api.get("/search", q="plan"))
    repack(repository)
    door, file = serve().api(api.key), the_pack(repository).with_suffix(end)
    whole = file.read_bytes()
    assert door.history("plan", view="revision", seq=1)["content"] == texts[0]
    cut(file, 0)
    error = refused(door.get("/history", path="plan", view="revision", seq=2), 500, "corrupt")
    assert file.stem in error["message"]
    file.write_bytes(whole)
    assert door.history("plan", view="revision", seq=2)["content"] == texts[1]
