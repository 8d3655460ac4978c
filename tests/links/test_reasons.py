"""What a key with a folder learns of a move that edited links in its notes."""

import pytest

from tests.links.test_relinking import moving
from tests.support import ok

REASON, IN_ITS_PLACE = "before the layoffs", "links updated after a move"


@pytest.fixture
def team(api):
    api.write("private/x", "text")
    api.write("private/index", "[[private/x]]")
    api.write("team/deep/plan", "[[private/x]]")
    return api.with_key("team", folder="team")


def move(api):
    return api.move("private/x", "private/y", 1, reason=REASON, run="tidy")


def batch(api):
    return ok(api.post("/batch", {"operations": [moving("private/x", "private/y")], "reason": REASON}))


def proposal(api):
    proposed = batch(api.with_key("agent", role="propose"))
    return ok(api.post(f"/proposals/{proposed['proposalId']}/accept", {}))


@pytest.mark.parametrize("how", [move, batch, proposal])
def test_the_reason_for_a_move_is_kept_from_a_folder_in_which_it_only_edited_links(api, team, how):
    how(api)
    assert team.activity()[0]["reason"] == IN_ITS_PLACE
    assert team.history("team/deep/plan")["revisions"][0]["reason"] == IN_ITS_PLACE
    assert api.with_key("deep", folder="team/deep").activity()[0]["reason"] == IN_ITS_PLACE
    for other in (api, api.with_key("private", folder="private")):
        assert REASON in other.activity()[0]["reason"]
    assert api.activity()[0]["actor"]["name"] == (
        "agent" if how is proposal else api.activity()[-1]["actor"]["name"]
    )


def test_the_reason_for_undoing_the_move_is_kept_from_that_folder_too(api, team):
    move(api)
    api.rollback(run="tidy", reason=f"undo: {REASON}")
    assert [each["reason"] for each in team.activity()[:2]] == [IN_ITS_PLACE] * 2
    assert api.activity()[0]["context"]["rollback"] == {"run": "tidy"}


def test_a_folder_that_the_move_reaches_sees_its_reason(api, team):
    api.move("private/x", "team/x", 1, reason=REASON)
    assert {each["reason"] for each in team.activity()[:2]} == {REASON}
