import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from notestore.errors import Conflict
from notestore.operations.proposals.deciding import accept_proposal, reject_proposal
from notestore.operations.writing import edit
from tests.operations.proposals.notes import POLICY, accept, listed, reject, shorten, show
from tests.support import ok, refused


def test_accepting_merges_names_both_and_is_undone_like_any_run(api, agent, run_jobs):
    id_ = shorten(agent, run="tidy", reason="the new limit")
    new = agent.write("faq", "Ask.\n", run="tidy", reason="a start")
    api.edit("policy", 1, expect="by mail", replace="by phone")
    shown = show(api, id_)
    assert [(each["path"], each["action"]) for each in shown["notes"]] == [
        ("faq", "create"),
        ("policy", "edit"),
    ]
    assert (
        "-Refunds take 30 days.\n+Refunds take 14 days.\n \n Support answers by phone."
        in shown["notes"][1]["diff"]
    )
    boss = api.with_key("boss")
    done = ok(accept(boss, id_, expectedDigest=shown["digest"]), 200)
    assert api.notes() == {"faq": "Ask.\n", "policy": POLICY.replace("30", "14").replace("mail", "phone")}
    assert (api.read("faq")["id"], done["changeId"]) == (new["id"], new["changeId"])
    entries = api.activity(run="tidy", prefix=agent.prefix)
    assert [(each["actor"]["name"], each["approvedBy"]["name"]) for each in entries] == [
        ("agent", "boss")
    ] * 2
    assert api.history("policy")["revisions"][0]["approvedBy"]["id"] == boss.prefix
    api.rollback(run="tidy")
    assert api.notes() == {"policy": POLICY.replace("mail", "phone")}
    run_jobs()


def test_some_paths_are_accepted_and_the_rest_rejected(api, agent):
    id_ = shorten(agent)
    agent.write("faq", "Ask.\n")
    api.edit("policy", 1, expect="30 days", replace="60 days", reason="legal")
    (conflict,) = show(api, id_)["conflicts"]
    assert (conflict["head"]["reason"], conflict["hunks"][0]["current"]) == (
        "legal",
        "Refunds take 60 days.\n",
    )
    refused(accept(api, id_), 409, "conflict")
    refused(accept(api, id_, paths=["other"]), 400, "invalid_request")
    assert api.paths() == ["policy"]
    assert ok(accept(api, id_, paths=["faq"], reason="legal says 60"))["rejected"] == ["policy"]
    closed = show(agent, id_)
    assert ([each["accepted"] for each in closed["notes"]], closed["reason"]) == (
        [True, False],
        "legal says 60",
    )
    assert agent.notes() == {"faq": "Ask.\n", "policy": POLICY.replace("30", "60")}


@pytest.mark.parametrize("who", ["proposer", "writer"])
def test_what_has_changed_since_it_was_shown_is_not_accepted(api, agent, who):
    digest = show(api, id_ := shorten(agent))["digest"]
    (agent if who == "proposer" else api).edit("policy", append="Unseen.")
    refused(accept(api, id_, expectedDigest=digest), 409, "conflict")
    assert "30 days" in api.text("policy")


def test_a_move_updates_the_links_that_there_are_on_accepting(api, agent):
    api.write("early", "[[policy]]\n")
    api.write("kept", "k")
    reply = agent.move("policy", "rules/refunds", 1)
    agent.move("kept", "elsewhere", 1, updateLinks=False)
    assert (reply["relinked"], reply["revision"]) == ([], 1)
    api.write("late", "[[policy]] [[kept]]\n")
    api.edit("policy", append="More.")
    assert sorted(ok(accept(api, reply["proposalId"]))["relinked"]) == ["early", "late"]
    assert api.text("late") == "[[refunds]] [[kept]]\n"
    assert api.text("rules/refunds").startswith(f"{POLICY}More.")


@pytest.mark.parametrize(
    ("proposed", "meanwhile", "reason"),
    [
        (lambda a: a.remove("policy", 1), lambda w: w.edit("policy", append="x"), "changed"),
        (lambda a: a.edit("policy", append="x"), lambda w: w.remove("policy", 1), "deleted"),
        (
            lambda a: a.edit("policy", append="x"),
            lambda w: (w.remove("policy", 1), w.write("policy", "y", 2)),
            "replaced",
        ),
        (lambda a: a.move("policy", "a", 1), lambda w: w.move("policy", "b", 1), "moved"),
        (lambda a: a.move("policy", "a", 1), lambda w: w.write("a", "x"), "exists"),
        (lambda a: a.write("new", "x"), lambda w: w.write("New", "y"), "exists"),
    ],
)
def test_work_done_meanwhile_is_never_overwritten(api, agent, proposed, meanwhile, reason):
    id_ = proposed(agent)["proposalId"]
    meanwhile(api)
    before = api.notes()
    assert [each["reason"] for each in show(api, id_)["conflicts"]] == [reason]
    refused(accept(api, id_), 409, "conflict")
    assert api.notes() == before


def test_a_note_is_not_accepted_onto_one_whose_move_is_rejected(api, agent):
    id_ = agent.move("policy", "old", 1)["proposalId"]
    agent.write("policy", "New.\n")
    refused(accept(api, id_, paths=["policy"]), 409, "conflict")
    ok(accept(api, id_))
    assert api.notes() == {"old": POLICY, "policy": "New.\n"}


def test_an_edit_follows_its_note_but_not_out_of_the_proposers_sight(api):
    api.write("team/plan", "one\n")
    agent = api.with_key("agent", role="propose", folder="team")
    id_ = agent.edit("team/plan", append="two")["proposalId"]
    api.move("team/plan", "team/goal", 1)
    assert show(agent, id_)["notes"][0]["path"] == "team/goal"
    api.move("team/goal", "hidden/goal", 2)
    api.edit("hidden/goal", append="classified")
    seen = agent.get(f"/proposals/{id_}").text
    assert ("moved" in seen, "hidden" in seen, "classified" in seen) == (True, False, False)


def test_others_see_only_their_paths_and_decide_only_what_they_may_write(api, agent):
    elsewhere = shorten(agent, run="a")
    id_ = shorten(agent, reason="classified")
    agent.write("team/plan", "x", reason="a plan")
    member = api.with_key("member", folder="team")
    assert listed(member) == [id_]
    refused(member.get(f"/proposals/{elsewhere}"), 404, "not_found")
    seen = member.get(f"/proposals/{id_}").text + member.get("/proposals").text
    assert ("team/plan" in seen, "policy" in seen, "classified" in seen) == (True, False, False)
    for who in (member, api.with_key("reader", role="read"), api.with_key("rival", role="propose")):
        refused(accept(who, id_, paths=["team/plan"]), 403, "forbidden")
        refused(reject(who, id_, reason="no"), 403, "forbidden")
    ok(accept(api, id_))
    assert [each["reason"] for each in member.activity()] == ["a plan"]


def test_the_proposer_reads_why_it_was_rejected_and_can_withdraw(api, agent):
    id_ = shorten(agent)
    refused(reject(api, id_), 400, "invalid_request")
    ok(reject(api, id_, reason="30 is the law"), 200)
    assert (show(agent, id_)["state"], show(agent, id_)["reason"]) == ("rejected", "30 is the law")
    refused(accept(api, id_), 409, "conflict")
    assert ok(reject(agent, second := shorten(agent)), 200)["state"] == "withdrawn"
    assert (listed(api, state="withdrawn"), agent.text("policy")) == ([second], POLICY)
    first = ok(api.get("/proposals", limit=1))
    assert [first["items"][0]["id"], *listed(api, cursor=first["cursor"])] == [second, id_]


def test_a_repeated_decision_gets_its_first_reply(api, agent):
    id_ = shorten(agent)
    assert ok(accept(api, id_, idempotencyKey="k")) == ok(accept(api, id_, idempotencyKey="k"))
    refused(accept(api, id_), 409, "conflict")


_KILLED = """
import os, sys
from notestore.operations.proposals import deciding
from notestore.settings import Settings
from notestore.store import Store
from notestore.workspace.writer import Writer

publish = Writer._publish
Writer._publish = lambda *given: (sys.argv[3] == "after" and publish(*given), os._exit(9))
deciding.accept_proposal(Store(Settings(data=sys.argv[1])).access("default"), id=sys.argv[2])
"""


@pytest.mark.parametrize("killed", ["before", "after"])
def test_a_kill_around_the_commit_accepts_it_exactly_once(api, agent, data, killed, on_cluster):
    if on_cluster:
        pytest.skip("the process opens the data folder")
    id_ = agent.edit("policy", append="Once.")["proposalId"]
    assert subprocess.run([sys.executable, "-c", _KILLED, data, id_, killed]).returncode == 9
    assert (agent.edit("policy", append="Later.")["proposalId"] == id_) == (killed == "before")
    assert accept(api, id_).is_success == (killed == "before")
    assert (show(api, id_)["state"], api.text("policy").count("Once.")) == ("accepted", 1)


def test_accepting_races_with_rejecting_and_proposing_to_one_outcome(store, access, api, agent):
    proposer = store.authenticate(agent.key)

    def attempt(call):
        with suppress(Conflict):
            return call()

    for number in range(8):
        path = f"n{number}"
        api.write(path, "")
        id_ = agent.edit(path, append="first", run=path)["proposalId"]
        calls = [
            lambda id_=id_: accept_proposal(access, id=id_),
            lambda id_=id_: reject_proposal(access, id=id_, reason="no"),
            lambda path=path: edit(proposer, path=path, append="second", reason="r", run=path),
        ]
        with ThreadPoolExecutor(3) as pool:
            done = {n: pool.submit(attempt, calls[n]) for n in ((number + n) % 3 for n in range(3))}
        accepted, rejected, further = (done[n].result() for n in range(3))
        assert bool(accepted) != bool(rejected)
        landed = ["first", *["second"] * (further.proposal_id == id_)] if accepted else []
        assert api.text(path).split() == landed
