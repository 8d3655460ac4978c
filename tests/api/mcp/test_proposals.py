from notestore.operations.proposals.deciding import accept_proposal, reject_proposal
from tests.api.mcp.test_tools import READING


def test_a_proposer_is_told_that_its_changes_wait_and_why_they_were_rejected(connect, api, store):
    api.write("a", "old\n")
    agent = connect(role="propose")
    assert set(agent.tools()) == READING | {"write", "edit", "move", "delete", "batch", "proposals"}
    assert "proposals" in agent.client.instructions
    first = agent.ok("write", path="a", content="new\n", baseRevision=1, reason="better")
    proposal = first["proposalId"]
    assert first["notice"]
    assert first.get("changeId") is None
    second = agent.ok("batch", operations=[{"op": "write", "path": "b", "content": "x"}], reason="more")
    assert (second["proposalId"], second.get("changeId")) == (proposal, None)
    read = agent.ok("read", path="a")
    assert (read.body, read["proposalId"], api.text("a")) == ("new\n", proposal, "old\n")
    assert "-old\n+new\n" in agent.ok("proposals", id=proposal).body

    reject_proposal(store.authenticate(api.key), id=proposal, reason="not true")
    assert agent.ok("proposals", state="rejected")["reason"] == "not true"


def test_only_a_proposer_withdraws(connect, api):
    agent = connect(role="propose")
    proposal = agent.ok("write", path="a", content="x", reason="new")["proposalId"]
    connect("writer").refused("invalid_request", "proposals", withdraw=proposal, reason="no")
    assert agent.ok("proposals", withdraw=proposal)["state"] == "withdrawn"


def test_the_history_says_who_approved(connect, api, store):
    agent = connect(role="propose")
    proposal = agent.ok("write", path="a", content="x", reason="new")["proposalId"]
    digest = agent.ok("proposals", id=proposal)["digest"]
    accept_proposal(store.authenticate(api.key), id=proposal, expected_digest=digest)
    assert (
        agent.ok("history", path="a")["approvedBy.name"]
        == agent.ok("activity")["approvedBy.name"]
        == "master"
    )
