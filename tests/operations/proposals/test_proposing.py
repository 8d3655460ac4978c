import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.operations.proposals import proposing
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import edit, write
from tests.api.web.visitor import Visitor
from tests.operations.proposals.notes import POLICY, accept, listed, reject, shorten, show
from tests.support import Api, ok, refused


def test_a_proposed_edit_answers_202_and_changes_no_note(api, agent):
    reply = ok(agent.patch("/notes/policy", {"append": "More.", "reason": "add", "run": "r"}), 202)
    assert reply["revision"] == 1
    assert "no note changes until" in reply["notice"]
    assert api.notes() == {"policy": POLICY}
    assert len(api.activity()) == 1
    assert listed(api, state="open") == [reply["proposalId"]]
    assert ok(api.get("/search", q="More"))["items"] == []


def test_only_that_key_in_that_run_reads_the_proposed_text(api, agent):
    id_ = shorten(agent, run="r")
    own = agent.read("policy", run="r")
    assert (own["content"], own["revision"], own["proposalId"]) == (POLICY.replace("30", "14"), 1, id_)
    other = api.with_key("other", role="propose")
    for seen in (agent.read("policy"), agent.read("policy", run="s"), other.read("policy", run="r")):
        assert (seen["content"], "proposalId" in seen) == (POLICY, False)
    assert shorten(agent, run="s") != id_ != shorten(other, run="r")


def test_edits_build_on_each_other_and_on_what_others_write_meanwhile(api, agent):
    id_ = shorten(agent)
    api.edit("policy", 1, expect="by mail", replace="by phone")
    assert agent.edit("policy", 1, expect="14 days", replace="14 working days")["revision"] == 2
    wanted = POLICY.replace("30", "14 working").replace("mail", "phone")
    assert agent.text("policy") == wanted
    refused(agent.put("/notes/policy", {"content": "x", "baseRevision": 1, "reason": "r"}), 409, "conflict")
    ok(accept(api, id_))
    assert api.text("policy") == wanted


def test_a_further_edit_does_not_hide_a_conflict(api, agent):
    id_ = shorten(agent)
    api.edit("policy", 1, expect="30 days", replace="60 days")
    assert "cannot be accepted" in agent.read("policy")["notice"]
    assert "cannot be accepted" in agent.edit("policy", append="More.")["notice"]
    assert [each["reason"] for each in show(api, id_)["conflicts"]] == ["overlap"]


def test_its_requests_are_checked_as_usual(api, agent):
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))
    limited = api.with_key("limited", role="propose", folder="team")
    refused(agent.put("/notes/rules", {"content": "x", "reason": "r"}), 403, "read_only")
    refused(limited.put("/notes/out", {"content": "x", "reason": "r"}), 403, "forbidden")
    refused(agent.put("/notes/policy", {"content": "x", "reason": "r"}), 409, "exists")
    steps = [
        {"op": "write", "path": "new", "content": "x"},
        {"op": "delete", "path": "policy", "baseRevision": 9},
    ]
    refused(agent.post("/batch", {"operations": steps, "reason": "r"}), 409, "conflict")
    assert listed(api) == []
    agent.write("Draft", "x")
    refused(agent.put("/notes/draft", {"content": "x", "reason": "r"}), 409, "exists")


def test_no_other_way_in_takes_its_changes(api, agent):
    api.write("gone/a", "a")
    api.remove("gone/a", 1)
    before, why = api.activity(), {"reason": "r"}
    restore = {"path": "gone/a", "seq": 1, "baseRevision": 2}
    for response in (
        agent.put("/files/a.bin", content=b"x", **why),
        agent.delete("/files/a.bin", baseRevision=1, **why),
        agent.post("/restore", restore | why),
        agent.post("/batch", {"operations": [{"op": "restore"} | restore]} | why),
        agent.post("/trash/restore", {"folder": "gone"} | why),
        agent.post("/rollback", {"prefix": api.prefix} | why),
        agent.post("/sync/apply", {"steps": []} | why),
        accept(agent, shorten(agent)),
    ):
        refused(response, 403, "forbidden")
    push = api.client.get("/git/default.git/info/refs?service=git-receive-pack", auth=("git", agent.key))
    assert push.status_code == 403
    assert api.activity() == before


def test_a_repeated_request_is_proposed_once(api, agent):
    body = {"append": "Once.", "reason": "r", "idempotencyKey": "k"}
    first, again = agent.patch("/notes/policy", body), agent.patch("/notes/policy", body)
    assert (ok(first, 202), "idempotent-replayed" in again.headers) == (ok(again, 202), True)
    refused(agent.patch("/notes/policy", body | {"append": "x"}), 409, "idempotency_mismatch")
    ok(accept(api, first.json()["proposalId"]))
    ok(agent.patch("/notes/policy", body), 202)
    assert (api.text("policy").count("Once."), listed(api, state="open")) == (1, [])


def test_changes_that_cancel_out_leave_nothing_to_review(api, agent):
    id_ = agent.write("draft", "x")["proposalId"]
    agent.remove("draft", 1)
    assert show(api, id_)["state"] == "withdrawn"


def test_an_agent_on_mcp_that_names_no_run_makes_one_proposal(api, agent):
    def call(name, **arguments):
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments},
        }
        headers = {"Authorization": f"Bearer {agent.key}", "Accept": "application/json, text/event-stream"}
        return api.client.post("/mcp", json=body, headers=headers).text

    assert "no note changes until" in call("write", path="new", content="Hello.", reason="r")
    call("edit", path="new", append="Again.", reason="r")
    assert "Hello.\\nAgain." in call("read", path="new")
    (id_,) = listed(api)
    assert show(api, id_)["run"].startswith("run_")


def test_a_key_has_a_bounded_number_of_open_proposals(api, agent, monkeypatch):
    monkeypatch.setattr(proposing, "MOST_OPEN", 2)
    first, _ = shorten(agent, run="a"), shorten(agent, run="b")
    refused(agent.put("/notes/x", {"content": "x", "reason": "r", "run": "c"}), 413, "too_large")
    agent.write("x", "x", run="b")
    ok(reject(agent, first))
    agent.write("x", "x", run="c")


@pytest.mark.settings(pro_storage_cap_bytes=300_000)
def test_open_proposals_count_towards_the_cap_and_accepting_counts_them_once(api, agent):
    large = {"content": "x" * 200_000, "reason": "r"}
    id_ = ok(agent.put("/notes/one", large))["proposalId"]
    refused(agent.put("/notes/two", large), 507, "storage_full")
    refused(api.put("/notes/two", large), 507, "storage_full")
    ok(reject(api, id_, reason="too long"))
    ok(accept(api, ok(agent.put("/notes/one", large))["proposalId"]))


def test_proposals_made_beside_busy_writers_lose_nothing(store, access, api, agent):
    proposer = store.authenticate(agent.key)

    def work(number):
        if number % 2:
            return edit(proposer, path="policy", append=f"line {number}", reason="r").proposal_id
        return write(access, path=f"n{number}", content="x", reason="r").proposal_id

    with ThreadPoolExecutor(8) as pool:
        (id_,) = set(pool.map(work, range(40))) - {None}
    ok(accept(api, id_))
    assert sorted(api.text("policy").splitlines()[5:]) == sorted(f"line {n}" for n in range(1, 40, 2))
    assert len(api.paths()) == 21


@pytest.mark.parametrize("seed", range(6))
def test_any_requests_accepted_give_what_they_give_when_sent_directly(api, store, seed, long):
    direct = Api(api.client, create_workspace(store, workspace="direct").key, "direct")
    agent, rng, paths = (
        api.with_key("agent", role="propose"),
        random.Random(seed),
        ["a", "b", "c", "f/a", "f/b", "g/a"],
    )
    for each in (api, direct):
        for path in ("a", "b", "f/a"):
            each.write(path, f"first {path}\n")

    def state(who, path):
        note = who.get(f"/notes/{path}").json()
        return note.get("content"), note.get("revision")

    def send(who, kind, path, to, text):
        base, why = state(who, path)[1], {"reason": "r"}
        batch = [
            {"op": "move", "path": path, "to": to, "baseRevision": base or 1},
            {"op": "edit", "path": to, "append": text},
        ]
        return [
            lambda: who.put(f"/notes/{path}", {"content": text, "baseRevision": base} | why),
            lambda: who.patch(f"/notes/{path}", {"append": text, "create": True} | why),
            lambda: who.post("/move", {"path": path, "to": to, "baseRevision": base or 1} | why),
            lambda: who.post("/batch", {"operations": batch} | why),
            lambda: who.post("/move", {"folder": "fg"[len(to) % 3], "to": "gf"[len(to) % 3]} | why),
            lambda: who.delete(f"/notes/{path}", baseRevision=base, **why),
        ][kind]().is_success

    for number in range(200 if long else 25):
        step = (rng.randrange(6), rng.choice(paths), rng.choice(paths), f"text {number}\n")
        assert send(agent, *step) == send(direct, *step), step
        assert [state(agent, path)[0] for path in step[1:3]] == [state(direct, path)[0] for path in step[1:3]]
    for id_ in listed(api, state="open"):
        ok(accept(api, id_, expectedDigest=show(api, id_)["digest"]))
    assert api.notes() == direct.notes()


def test_a_folder_is_moved_with_its_attachments_and_the_links_to_it(api, agent):
    api.write("old/note", "![](dot.png)\n")
    ok(api.put("/files/old/dot.png", content=b"png", reason="r"))
    api.write("index", "[all](old/)\n")
    id_ = ok(agent.post("/move", {"folder": "old", "to": "new", "reason": "r"}), 202)["proposalId"]
    assert [each["from"] for each in show(api, id_)["notes"]] == ["old/dot.png", "old/note"]
    ok(accept(api, id_, paths=["new/dot.png", "new/note"]))
    assert (api.get("/files/new/dot.png").content, api.text("index")) == (b"png", "[all](new/)\n")


def test_the_pages_show_a_proposer_the_real_note_and_take_no_change(api, agent, client):
    id_ = shorten(agent)
    visitor = Visitor(client).sign_in(agent.key)
    assert "30 days" in visitor.note("policy").text
    shown = visitor.open(f"/proposals/{id_}")
    _, fields = shown.form(f"/proposals/{id_}/accept")
    for address in ("/edit", "/delete", "/move", "/restore", "/undo", f"/proposals/{id_}/accept"):
        sent = visitor.client.post(address, data=fields | {"path": "new", "content": "x", "reason": "r"})
        assert (sent.status_code, "role propose" in sent.text) == (403, True), address
    assert visitor.client.post(f"/proposals/{id_}/reject", data=fields).is_success
    assert (show(api, id_)["state"], api.notes()) == ("withdrawn", {"policy": POLICY})
