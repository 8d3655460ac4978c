"""The review pages, in real Chromium."""

from playwright.sync_api import expect

from tests.api.web.test_browser import SCRIPT, api, browser, command, page, press, server
from tests.support import ok

__all__ = ["api", "browser", "command", "page", "server"]


def test_a_reviewer_sees_the_count_reads_the_diffs_and_accepts_some(page, api):
    agent = api.with_key("agent", role="propose")
    for path in ("one", "two", "three"):
        api.write(path, "30 days\n")
        agent.write(path, f"14 days {SCRIPT}\n", 1, reason="shorter", run="tidy")
    api.write("three", "60 days\n", 1)
    page.goto("/")
    press(page, "Review 1")
    press(page, "shorter")
    expect(page.get_by_text("Someone has changed the same words")).to_be_visible()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_role("checkbox", name="two").uncheck()
    page.get_by_label("Reason").press("Enter")
    agent.edit("one", append="Unseen.", run="tidy")
    press(page, "Accept the ticked notes")
    expect(page.get_by_role("alert")).to_contain_text("nothing was accepted")
    expect(page.get_by_role("checkbox", name="two")).not_to_be_checked()
    press(page, "Accept the ticked notes")
    expect(page.get_by_text("Accepted in part by")).to_be_visible()
    assert [api.text(path)[:7] for path in ("one", "two", "three")] == ["14 days", "30 days", "60 days"]
    assert page.evaluate("window.ran") is None
    for address in ("/activity", f"/history/{api.read('one')['id']}"):
        page.goto(address)
        expect(page.get_by_text("approved by")).to_be_visible()


def test_a_large_proposal_is_read_whole_and_rejected_with_a_reason(page, api):
    agent = api.with_key("agent", role="propose")
    steps = [{"op": "write", "path": f"n{number}", "content": "x"} for number in range(40)]
    steps.append({"op": "write", "path": "long", "content": "line\n" * 600 + "the end\n"})
    id_ = ok(agent.post("/batch", {"operations": steps, "reason": "many"}))["proposalId"]
    page.goto(f"/proposals/{id_}")
    press(page, "Read the whole difference")
    expect(page.get_by_text("the end")).to_be_visible()
    press(page, "Back to the proposal")
    press(page, "Reject all")
    expect(page.get_by_role("alert")).to_contain_text("Tell the proposer why")
    page.get_by_label("Reason").fill("too many")
    press(page, "Reject all")
    assert (ok(agent.get(f"/proposals/{id_}"))["reason"], api.paths()) == ("too many", [])
