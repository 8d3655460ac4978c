"""Redaction reaches every node, the database and the object store, and says when it has."""

import os
import shutil
import subprocess

import pytest

from notestore.git.program import git_environment
from notestore.jobs.loops import running
from notestore.jobs.node import keep_cache
from notestore.operations.nodes import list_nodes
from notestore.operations.reading import read
from tests.cluster.services import eventually, sql
from tests.support import git, holders, ok

SECRET = "sk-live-4f9a1c77e2"


def in_the_log(database, tmp_path):
    """Whether any pack in the database or the object store holds it, whether a log needs that pack or not."""
    git(tmp_path, "init", "--bare", gathered := tmp_path.parent / f"{tmp_path.name}-{os.urandom(4).hex()}")
    packs = [body for (body,) in sql(database, "SELECT body FROM packs WHERE body IS NOT NULL")]
    for pack in packs + [file.read_bytes() for file in tmp_path.glob("objects/packs/*/*.pack")]:
        git(gathered, "index-pack", "--stdin", stdin=pack)
    dump = ["git", "-C", gathered, "cat-file", "--batch-all-objects", "--batch"]
    return SECRET.encode() in subprocess.run(dump, capture_output=True, env=git_environment()).stdout


@pytest.fixture
def leaked(api, store, database, tmp_path):
    api.write("config", f"token {SECRET}\n")
    store.cluster.compact(store.log(store.workspaces.named("default")))
    api.edit("config", append=f"again {SECRET}\n")
    for _ in range(3):
        assert len(ok(api.get("/search", q="token"))["items"]) == 1
    assert in_the_log(database, tmp_path)
    assert {file.relative_to(tmp_path).parts[0] for file in holders(tmp_path, SECRET)} >= {
        "data",
        "node2",
        "node3",
    }


def test_it_is_gone_everywhere_when_the_reply_names_no_node(leaked, api, database, tmp_path):
    assert ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"] == []
    assert holders(tmp_path, SECRET) == []
    assert not in_the_log(database, tmp_path)
    assert {api.text("config") for _ in range(3)} == {"token [redacted]\nagain [redacted]\n"}


@pytest.mark.settings(lock_seconds=2)
def test_a_node_that_is_away_is_named_and_removes_it_before_it_serves(leaked, api, another):
    away = another("away")
    read(away.authenticate(api.key), path="config")
    away.close()
    (pending,) = ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"]
    assert f":{away.data}:" in pending
    assert holders(away.data, SECRET)
    another("away")
    assert holders(away.data, SECRET) == []
    assert ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"] == []


@pytest.mark.settings(lock_seconds=2)
def test_a_node_that_was_forgotten_and_returns_still_removes_it(leaked, api, store, another):
    away = another("away")
    read(away.authenticate(api.key), path="config")
    away.close()
    (pending,) = ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"]
    assert [each.node for each in list_nodes(store).items if each.outdated] == [pending]
    assert [each.outdated for each in list_nodes(store, forget=pending).items] == [0, 0, 0]
    another("away")
    assert holders(away.data, SECRET) == []


@pytest.mark.settings(lock_seconds=2)
def test_a_node_that_was_forgotten_while_it_hung_removes_it_when_it_wakes(leaked, api, store, another):
    hung = another("hung")
    read(hung.authenticate(api.key), path="config")
    (pending,) = ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"]
    list_nodes(store, forget=pending)
    with running(hung, [keep_cache]):
        eventually(lambda: pending in [each.node for each in list_nodes(store).items if not each.outdated])
    assert holders(hung.data, SECRET) == []


@pytest.mark.settings(lock_seconds=2)
def test_a_machine_does_not_answer_for_another_of_the_same_host_name_and_folder(
    leaked, api, another, tmp_path
):
    """The two disks take turns at one path."""
    disks = [tmp_path / "first", tmp_path / "second"]

    def use(disk):
        if disk.exists():
            disk.rename(tmp_path / "twin")
        with another("twin") as node:
            read(node.authenticate(api.key), path="config")
        node.data.rename(disk)

    for disk in disks * 2:
        use(disk)
    assert len(ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"]) == 2
    use(disks[0])
    assert len(ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"]) == 1
    use(disks[1])
    assert holders(tmp_path, SECRET) == []


def test_a_node_that_was_emptied_is_not_waited_for(leaked, api, another):
    with another("emptied") as node:
        read(node.authenticate(api.key), path="config")
    shutil.rmtree(node.data)
    another("emptied")
    assert ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))["pendingNodes"] == []


def test_postgresql_keeps_no_sample_of_it_for_its_planner(api, database):
    agent = api.with_key("agent", role="propose")
    for name in "abc":
        api.write(name, SECRET)
        body = {"content": f"{name} {SECRET}", "reason": SECRET, "run": SECRET + name}
        ok(agent.put(f"/notes/new/{name}", body), 202)
    sql(database, "ANALYZE")
    ok(api.post("/redact", {"text": SECRET, "reason": "leak"}))
    query = "SELECT tablename, attname, concat(most_common_vals, histogram_bounds) FROM pg_stats"
    samples = sql(database, f"{query} WHERE schemaname = 'notestore'")
    assert samples
    assert [each[:2] for each in samples if SECRET in each[2] or SECRET.encode().hex() in each[2]] == []
