import pytest

from tests.operations.proposals.notes import accept
from tests.support import ok


def test_proposed_links_follow_the_moves_made_while_they_waited_and_one_undo_takes_all_back(api, agent):
    api.write("team/guests", "guests\n")
    api.write("team/plan", "# Plan\n\n[[team/guests]]\n\nEnd.\n")
    agent.edit("team/plan", append="[g](guests.md) [p](../policy.md) [[team/guests]] [[none]]\n", run="job")
    id_ = agent.write("team/new", "[p](plan.md) [[team/plan#Plan]] [[plan]]\n", run="job")["proposalId"]
    api.move("team/plan", "old/2026/plan", 1)
    api.move("team/guests", "crew/people", 1)
    before = api.notes()
    done = ok(accept(api, id_))
    assert (done["relinked"], done["broken"]) == (["old/2026/plan", "team/new"], [])
    assert api.text("team/new") == "[p](../old/2026/plan.md) [[old/2026/plan#Plan]] [[plan]]\n"
    assert api.text("old/2026/plan").endswith(
        "[g](../../crew/people.md) [p](../../policy.md) [[crew/people]] [[none]]\n"
    )
    assert all(each["revision"] == api.read(each["path"])["revision"] for each in done["notes"])
    api.rollback(run="job")
    assert api.notes() == before


def test_a_proposed_link_follows_its_note_and_not_the_one_that_took_the_name(api, agent):
    id_ = agent.write("new", "[[policy]]\n")["proposalId"]
    api.move("policy", "refunds", 1)
    api.write("policy", "another")
    ok(accept(api, id_))
    assert api.text("new") == "[[refunds]]\n"


def test_a_link_that_was_proposed_after_a_move_keeps_its_meaning(api, agent):
    agent.write("first", "text")
    api.move("policy", "refunds", 1)
    api.write("policy", "another")
    id_ = agent.write("new", "[[policy]] [[refunds]]\n")["proposalId"]
    assert ok(accept(api, id_))["relinked"] == []


@pytest.mark.parametrize("path", ["first by name", "zed is last"])
def test_a_link_to_what_the_proposal_puts_at_a_freed_path_stays(api, agent, path):
    api.write("other", "text")
    agent.move("policy", "refunds", 1)
    agent.write("policy", "another")
    id_ = agent.write(path, "[[policy]] [[other]]\n")["proposalId"]
    api.move("other", "elsewhere", 1)
    ok(accept(api, id_))
    assert api.text(path) == "[[policy]] [[elsewhere]]\n"


def test_the_links_of_a_note_that_is_proposed_to_move_work_whenever_they_were_written(api, agent):
    for path in ("a/old", "a/early", "b/late", "a/both", "b/both"):
        api.write(path, "text")
    api.write("a/plan", "[o](old.md)\n")
    agent.edit("a/plan", append="[e](early.md)\n")
    agent.move("a/plan", "b/plan", 1)
    ok(accept(api, agent.edit("b/plan", append="[l](late.md) [[both]]\n")["proposalId"]))
    assert api.text("b/plan") == "[o](../a/old.md)\n[e](../a/early.md)\n[l](late.md) [[both]]\n"


@pytest.mark.parametrize(("deleted", "broken"), [(False, ["new"]), (True, [])])
def test_a_proposed_link_that_cannot_follow_does_not_hinder_accepting(api, agent, deleted, broken):
    id_ = agent.write("new", "[[policy]]\n")["proposalId"]
    api.move("policy", "C# policy", 1)
    if deleted:
        api.remove("C# policy", 2)
    assert ok(accept(api, id_))["broken"] == broken
    assert api.text("new") == "[[policy]]\n"


def test_a_proposed_link_is_not_given_a_path_that_its_reviewer_cannot_see(api, agent):
    api.write("team/plan", "text")
    id_ = agent.write("team/new", "[[plan]]\n")["proposalId"]
    api.move("team/plan", "private/takeover", 1)
    reviewer = api.with_key("reviewer", folder="team")
    ok(accept(reviewer, id_))
    assert reviewer.text("team/new") == "[[plan]]\n"
