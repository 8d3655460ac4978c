"""Proposals in redaction, retention, backup, verify, events and webhooks."""

import json

import pytest

from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.backup.snapshots import snapshot_names
from notestore.operations.proposals.deciding import accept_proposal
from notestore.operations.reading import read
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from notestore.times import system_clock
from notestore.verify.data_folder import verify
from tests.operations.proposals.notes import POLICY, accept, listed, reject, shorten, show
from tests.support import holders, ok, refused


def test_a_proposal_is_in_no_repository(agent, data):
    agent.write("new", "unreviewed words")
    assert all(each.name.startswith("control.sqlite") for each in holders(data, "unreviewed words"))


@pytest.mark.parametrize("in_history", [False, True])
def test_redaction_reaches_open_and_closed_proposals(api, agent, data, in_history):
    if in_history:
        api.edit("policy", append="Use swordfish.")
    closed = agent.write("a", "swordfish", run="swordfish-1", reason="note swordfish")["proposalId"]
    ok(reject(api, closed, reason="no swordfish", idempotencyKey="k"))
    id_ = agent.edit("policy", append="Again swordfish.", idempotencyKey="k")["proposalId"]
    agent.write("swordfish", "in its path")
    assert ok(api.post("/redact", {"text": "swordfish", "dryRun": True}))["proposals"] == [closed, id_]
    assert ok(api.post("/redact", {"text": "swordfish", "reason": "leaked"}))["applied"]
    assert holders(data, "swordfish") == []
    ok(accept(api, id_))
    assert "Again [redacted]." in api.text("policy")


def test_a_note_that_is_redacted_whole_leaves_its_proposals(api, agent, data):
    id_ = shorten(agent)
    ok(api.post("/redact", {"noteId": api.read("policy")["id"], "reason": "private"}))
    assert (holders(data, "Refunds take"), show(api, id_)["state"]) == ([], "rejected")


def test_redaction_reaches_who_approved(api, agent, store, data, run_jobs):
    access = store.access("default")
    caller = access.caller._replace(actor=access.caller.actor._replace(label="swordfish"))
    accept_proposal(store.access("default", caller), id=shorten(agent))
    ok(api.post("/redact", {"text": "swordfish", "reason": "leaked"}))
    assert (holders(data, "swordfish"), api.activity(op="update")[0]["approvedBy"]["name"]) == (
        [],
        "[redacted]",
    )
    run_jobs()


def test_retention_removes_closed_ones_and_an_open_one_outlives_its_base(api, agent, clock, run_jobs):
    ok(api.patch("/settings", {"retentionDays": 30}))
    ok(reject(agent, shorten(agent)))
    id_ = shorten(agent)
    api.edit("policy", 1, expect="by mail", replace="by phone")
    clock.advance(days=31)
    done = run_jobs()
    assert (done.removed, done.removed_proposals, listed(api)) == (1, 1, [id_])
    ok(accept(api, id_))
    assert api.text("policy") == POLICY.replace("30", "14").replace("mail", "phone")


def test_a_backup_holds_them_until_they_are_redacted_and_pruned(api, agent, store, tmp_path):
    id_ = agent.write("new", "swordfish")["proposalId"]
    back_up(store, backup := open_destination(str(tmp_path / "backup")))
    recover(backup, settings := Settings(data=tmp_path / "fresh"))
    with Store(settings) as recovered:
        accept_proposal(access := recovered.access("default"), id=id_)
        assert read(access, path="new").content == "swordfish"
    (first,) = snapshot_names(backup)
    ok(api.post("/redact", {"text": "swordfish", "reason": "leaked"}))
    back_up(store, backup, pruning=True, keep_days=30)
    assert first not in snapshot_names(backup)


def test_going_back_to_a_snapshot_brings_back_nothing_redacted_that_was_only_proposed(
    api, agent, store, clock, command, tmp_path
):
    clock.now = system_clock()
    text = agent.write("new", "key: swordfish", run="text")["proposalId"]
    whole = agent.write("private", "not ours to keep", run="whole")
    first = back_up(store, backup := open_destination(str(tmp_path / "backup")))
    ok(accept(api, whole["proposalId"]))
    for target in ({"text": "swordfish"}, {"noteId": whole["id"]}):
        ok(api.post("/redact", target | {"reason": "leaked"}))
    back_up(store, backup)
    command("recover", tmp_path / "backup", "--at", first.at, "--data", fresh := tmp_path / "fresh")
    assert holders(fresh, "swordfish") == holders(fresh, "not ours to keep") == []
    with Store(Settings(data=fresh)) as recovered:
        accept_proposal(access := recovered.access("default"), id=text)
        assert read(access, path="new").content == "key: [redacted]"


def test_a_damaged_text_is_found_and_never_accepted(api, agent, store):
    id_ = shorten(agent)
    assert verify(store) == []
    store.control.connection.execute("UPDATE proposed_notes SET content = ?", (b"other",))
    assert [id_ in each.message for each in verify(store)] == [True]
    refused(accept(api, id_), 500, "corrupt")
    ok(reject(api, id_, reason="damaged"))


def test_only_a_stream_that_asks_is_told_of_proposals(serve, key, on_cluster):
    if on_cluster:
        pytest.skip("the server opens the data folder")
    api = (server := serve()).api(key)
    agent = api.with_key("agent", role="propose")

    def stream(**query):
        headers = {"Authorization": f"Bearer {key}"}
        return server.client.stream("GET", "/api/v0/workspaces/-/events", params=query, headers=headers)

    def first(response):
        lines = (line for line in response.iter_lines() if line.startswith(("event", "data", "id")))
        return dict(next(lines).split(": ", 1) for _ in range(2))

    with stream() as plain, stream(proposals=True) as asking:
        id_ = agent.write("new", "x")["proposalId"]
        told = first(asking)
        ok(accept(api, id_))
        assert json.loads(first(plain)["data"])["approvedBy"]["id"] == api.prefix
    assert (told["event"], json.loads(told["data"])["proposalId"]) == ("proposal", id_)
