"""A node is a cache: what it holds, what it lets go of, and what it shares with the others."""

import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.jobs.loops import running
from notestore.jobs.maintenance import maintain
from notestore.jobs.node import keep_cache, keep_closing
from notestore.operations.reading import read
from notestore.operations.settings import change_settings
from notestore.operations.workspaces import delete_workspace
from notestore.operations.writing import write
from notestore.verify.data_folder import verify
from tests.cluster.services import eventually, sql
from tests.support import git, holders, ok, refused


def compact(store):
    store.cluster.compact(store.log(store.workspaces.named("default")))


def objects(tmp_path):
    return sorted(tmp_path.glob("objects/packs/*/*"))


def test_a_revocation_counts_on_every_node_at_once(api):
    api.write("plan", "text")
    agent = api.with_key("agent")
    assert [agent.text("plan") for _ in range(6)] == ["text"] * 6
    ok(api.delete(f"/keys/{agent.prefix}"))
    for _ in range(3):
        refused(agent.get("/notes/plan"), 401, "unauthorized")


@pytest.mark.settings(requests_per_minute=6)
def test_the_rate_limit_is_counted_across_nodes(api):
    assert [api.get("/notes").status_code for _ in range(9)] == [200] * 6 + [429] * 3


@pytest.mark.settings(pro_storage_cap_bytes=60_000)
def test_the_cap_is_counted_across_nodes_and_after_compression(api):
    for number in range(60):
        api.write(f"small/{number}", "the same words " * 100)
    noise = [api.put(f"/files/{n}.bin", content=os.urandom(15_000), reason="r").status_code for n in range(5)]
    assert (noise[0], noise[-1]) == (201, 507)


def test_settings_saved_at_once_on_two_nodes_are_both_kept(store, key, another):
    accesses = [each.authenticate(key) for each in (store, another())]
    with ThreadPoolExecutor(2) as pool:
        for number in range(15):
            changes = [{"read_only_paths": [f"p{number}"]}, {"read_only_fields": [f"f{number}"]}]
            list(pool.map(lambda access, fields: change_settings(access, **fields), accesses, changes))
            saved = store.workspaces.named("default").settings
            assert (saved.read_only_paths, saved.read_only_fields) == ((f"p{number}",), (f"f{number}",))


def test_small_packs_go_to_the_object_store_and_the_old_objects_are_collected(
    api, store, another, database, tmp_path
):
    for batch in range(3):
        for number in range(20):
            api.write(f"{batch}/{number}", f"text {number}")
        compact(store)
    assert sql(database, "SELECT count(*) FROM packs WHERE object IS NULL") == [(0,)]
    needed = 2 * sql(database, "SELECT count(*) FROM packs")[0][0]
    (stray := objects(tmp_path)[0].with_name("left-by-a-killed-node.pack")).touch()
    store.cluster.packs.collect(older_than=3600)
    assert (stray.exists(), len(objects(tmp_path)) > needed) == (False, True)
    store.cluster.packs.collect(older_than=0)
    assert len(objects(tmp_path)) == needed
    assert read(another().authenticate(api.key), path="0/3").content == "text 3"
    assert verify(store) == []


def test_new_nodes_read_while_packs_are_compacted_and_collected_under_them(store, access, key, another):
    stop = threading.Event()

    def churn():
        for number in range(10**6):
            write(access, path=f"n{number}", content=os.urandom(200).hex(), reason="r")
            compact(store)
            store.cluster.packs.collect(older_than=0)
            if stop.is_set():
                return

    write(access, path="first", content="text", reason="r")
    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            reader = another(open_workspaces=1)
            for _ in range(25):
                assert read(reader.authenticate(key), path="first").content == "text"
                reader.let_go(access.record.id)
                eventually(lambda: reader.cluster.cache.remove("default"))
        finally:
            stop.set()
        churning.result()


def test_a_large_attachment_goes_straight_to_the_object_store(api, tmp_path):
    content = os.urandom(3_000_000)
    ok(api.put("/files/big.bin", content=content, reason="r"))
    assert max(file.stat().st_size for file in objects(tmp_path)) > len(content)
    assert [api.get("/files/big.bin").content == content for _ in range(3)] == [True] * 3


def test_verify_names_a_lost_object_that_the_caches_would_hide(api, store, tmp_path):
    api.write("plan", "text")
    compact(store)
    api.text("plan")
    objects(tmp_path)[0].unlink()
    assert ["missing from the object store" in each.message for each in verify(store)] == [True]


def test_the_cache_keeps_to_its_limit_and_loses_nothing(store, another):
    node = another(open_workspaces=2)
    for number in range(12):
        store.create_workspace(f"w{number}")
        write(node.access(f"w{number}"), path="a", content=os.urandom(100_000).hex(), reason="r")

    def trimmed():
        node.cluster.cache.trim(1_500_000)
        return sum(file.stat().st_size for file in node.data.rglob("*") if file.is_file()) <= 1_500_000

    eventually(trimmed)
    assert (node.cluster.cache.has("w0"), node.cluster.cache.has("w11")) == (False, True)
    assert [read(node.access(f"w{number}"), path="a").revision for number in range(12)] == [1] * 12


def test_new_copies_make_room_for_themselves_between_trims(store, another):
    node = another(open_workspaces=2)
    for number in range(30):
        store.create_workspace(f"w{number}")
        write(node.access(f"w{number}"), path="a", content=os.urandom(100_000).hex(), reason="r")
        if number == 3:
            node.cluster.cache.trim(3_000_000)
    assert sum(node.cluster.cache.has(f"w{number}") for number in range(30)) < 20
    assert [read(node.access(f"w{number}"), path="a").revision for number in range(30)] == [1] * 30


def test_trimming_says_when_the_cache_has_new_copies_and_needs_another_look(store, another):
    node, looks = another(), []
    for name in ("a", "b"):
        store.create_workspace(name)
        write(node.access(name), path="a", content="x", reason="r")
        looks += [node.cluster.cache.trim(10**9) for _ in range(2)]
    assert looks == [True, False, True, False]


def test_a_workspace_that_any_worker_has_open_is_trimmed_once_it_is_unused(store, another, monkeypatch):
    monkeypatch.setattr("notestore.jobs.node._UNUSED_SECONDS", 0.5)
    workers = [another(cache_bytes=1) for _ in range(2)]
    for name in ("busy", "idle"):
        store.create_workspace(name)
        for number, worker in enumerate(workers):
            write(worker.access(name), path=f"n{number}", content="x", reason="r")

    def only_the_busy_one_is_left():
        read(workers[0].access("busy"), path="n0")
        return [workers[0].cluster.cache.has(name) for name in ("busy", "idle")] == [True, False]

    with running(workers[0], [keep_cache, keep_closing]), running(workers[1], [keep_cache, keep_closing]):
        eventually(only_the_busy_one_is_left)
    assert read(workers[1].access("idle"), path="n0").content == "x"


def test_a_cache_that_is_emptied_under_a_running_node_fills_again(access, store):
    write(access, path="a", content="one", reason="r")
    shutil.rmtree(store.data)
    assert read(access, path="a").content == "one"
    write(access, path="a", content="two", base_revision=1, reason="r")
    assert verify(store) == []


@pytest.mark.parametrize("gone", ["*", "workspaces/*", "index/*"])
def test_every_kind_of_request_gets_its_answer_from_a_node_that_was_just_emptied(nodes, tmp_path, gone):
    (node,), key = nodes(1)
    api = node.api(key)
    api.write("plan", "ship it")
    requests = [
        lambda: api.text("plan") == "ship it",
        lambda: api.text("plan", offset=0) == "ship it",
        lambda: "plan" in api.paths(),
        lambda: ok(api.get("/search", q="ship"))["items"],
        lambda: api.write("other", "text", overwrite=True),
        lambda: api.activity(),
    ]
    for request in requests:
        # Twice, so that it has all at hand that it would keep.
        assert request()
        assert request()
        for each in (tmp_path / "server0").glob(gone):
            subprocess.run(["rm", "-rf", each], check=False)
        assert request()


def test_a_deleted_workspace_leaves_every_cache_and_its_name_can_be_used_again(api, store, tmp_path):
    api.write("plan", "of the first tenant")
    assert [api.text("plan") for _ in range(3)] == ["of the first tenant"] * 3
    delete_workspace(store, workspace="default")
    store.create_workspace("default")
    key = store.keys.add(store.workspaces.named("default").id, "k", "master", 0)[0]
    second = type(api)(api.client, key)
    assert [second.paths() for _ in range(3)] == [[]] * 3
    eventually(lambda: not store.cluster.cache.nodes_behind())
    assert holders(tmp_path, "of the first tenant") == []


def test_a_copy_that_is_ahead_of_the_database_is_not_trusted(store, access, key, another, database):
    write(access, path="a", content="kept", reason="r")
    ((seq, tip),) = sql(database, "SELECT seq, tip FROM heads")
    write(access, path="lost", content="in a failover", reason="r")
    sql(database, "DELETE FROM packs WHERE seq > %s", seq)
    sql(database, "UPDATE heads SET seq = %s, tip = %s", seq, tip)
    for name in "bc":
        write(another(name).authenticate(key), path=name, content="later", reason="r")
    assert read(access, path="b").content == "later"
    assert access.read(lambda view: view.index.at_file("lost.md")) is None


@pytest.mark.settings(retention_days=1)
def test_retention_on_one_node_reaches_the_others(api, store, clock, tmp_path):
    api.write("plan", "an early draft")
    api.write("plan", "final", 1)
    clock.advance(days=3)
    assert maintain(store, store.workspaces.named("default"), trust_clock=True).removed == 1
    for _ in range(3):
        refused(api.get("/history", path="plan", view="revision", seq=1), 410, "thinned")
    eventually(lambda: not store.cluster.cache.nodes_behind())
    assert holders(tmp_path, "an early draft") == []


def test_a_push_to_one_node_is_cloned_from_another(nodes, tmp_path):
    (one, two), key = nodes(2)
    url = lambda node: node.url.replace("//", f"//git:{key}@") + "/git/default.git"  # noqa: E731
    git(tmp_path, "clone", url(one), "first")
    (tmp_path / "first/plan.md").write_text("pushed\n")
    git(tmp_path / "first", "add", ".")
    git(tmp_path / "first", "commit", "-m", "a plan")
    git(tmp_path / "first", "push", url(two), "main")
    git(tmp_path, "clone", url(one), "second")
    git(tmp_path / "second", "fsck", "--strict")
    assert (tmp_path / "second/plan.md").read_text() == "pushed\n"


def test_each_job_runs_on_one_node_and_moves_when_that_node_stops(nodes, database):
    servers, _ = nodes(2)

    def holder():
        return sql(database, "SELECT holder FROM leases WHERE name = 'store.deliver' AND expires > now()")

    seen = [eventually(holder)]
    for node in servers:
        node.pause()
    eventually(lambda: not holder())
    servers[1].resume()
    seen.append(eventually(holder))
    servers[0].resume()
    servers[1].kill()
    eventually(lambda: holder() not in [[], seen[-1]])
