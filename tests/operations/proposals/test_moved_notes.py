import pytest

from tests.api.web.visitor import Visitor
from tests.operations.proposals.notes import accept, listed, reject, show
from tests.support import ok, refused


@pytest.mark.parametrize("also_moving", [False, True])
def test_a_proposal_does_not_show_a_folder_key_a_note_that_has_left_its_folder(api, agent, also_moving):
    api.write("team/plan", "Public.\n")
    id_ = agent.edit("team/plan", append="Proposed.\n")["proposalId"]
    if also_moving:
        agent.move("team/plan", "team/renamed", 1)
    api.move("team/plan", "private/plan", 1)
    api.write("private/plan", "Secret.\n\nPublic.\n", 2)
    agent.edit("private/plan", append="More.\n")
    assert listed(api.with_key("limited", folder="team")) == []
    assert show(api, id_)["paths"] == ["private/plan"]
    ok(accept(api, id_))
    assert api.text("private/plan") == "Secret.\n\nPublic.\nProposed.\nMore.\n"


def test_a_proposal_does_not_show_a_folder_key_what_a_note_said_before_it_came_in(api, agent):
    api.write("private/plan", "Secret.\n\nPublic.\n")
    id_ = agent.edit("private/plan", append="Proposed.\n")["proposalId"]
    api.write("private/plan", "Public.\n", 1)
    api.move("private/plan", "team/plan", 2)
    agent.move("team/plan", "team/renamed", 3)
    ok(reject(api, id_, reason="no"))
    diff = show(api.with_key("limited", folder="team"), id_)["notes"][0]["diff"]
    assert "+Proposed." in diff
    assert "Secret" not in diff


def test_a_proposed_edit_in_conflict_is_not_carried_to_where_its_note_has_moved(api, agent):
    api.write("private/plan", "Secret.\n")
    agent.edit("private/plan", 1, expect="Secret", replace="Proposed")
    api.write("private/plan", "Public.\n", 1)
    api.move("private/plan", "team/plan", 2)
    moving = {"path": "team/plan", "to": "team/renamed", "baseRevision": 3, "reason": "r"}
    assert "Withdraw" in refused(agent.post("/move", moving), 409, "conflict")["hint"]
    assert listed(api.with_key("limited", folder="team")) == []


def test_the_page_of_a_proposal_in_conflict_tells_a_reader_who_decides(api, agent, client):
    id_ = agent.remove("policy", 1)["proposalId"]
    api.move("policy", "refunds", 1)
    reader = Visitor(client).sign_in(api.with_key("reader", role="read").key)
    assert "cannot be accepted. Someone who may" in reader.open(f"/proposals/{id_}").text
