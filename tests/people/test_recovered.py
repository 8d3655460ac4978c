"""Going back to an earlier snapshot lets nobody back in."""

from notestore.backup.saving import back_up
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from notestore.times import system_clock
from tests.api.web.visitor import Visitor
from tests.backup.scenarios import opened
from tests.people.assistants import Assistant, as_member
from tests.support import ok


def test_removals_lesser_rights_and_replaced_tokens_survive_a_recovery(
    client, store, api, key, clock, command, tmp_path
):
    clock.now = system_clock()
    owner = Visitor(client).sign_in(key)
    destination = open_destination(str(tmp_path / "backup"))
    gone, demoted = (ok(api.post("/members", {"email": f"{name}@example.com"})) for name in ("gone", "less"))
    browser = as_member(client, store, gone)
    theirs, rotated, stale, untouched = (
        Assistant(client).connect(each) for each in (browser, owner, owner, owner)
    )
    first = back_up(store, destination)
    ok(api.delete(f"/members/{gone['id']}"))
    ok(api.patch(f"/members/{demoted['id']}", {"role": "read"}))
    replaced = stale.tokens
    ok(rotated.refresh())
    ok(stale.refresh())
    back_up(store, destination)

    said = command("recover", tmp_path / "backup", "--at", first.at, "--data", tmp_path / "fresh").stdout

    assert gone["id"] in said
    with opened(tmp_path / "fresh", key) as again:
        assert [(each["id"], each["role"]) for each in ok(again.get("/members"))["items"]] == [
            (demoted["id"], "read")
        ]
        actions = [each["action"] for each in ok(again.get("/audit"))["items"]]
        assert actions[:4] == ["changeMember", "revokeKey", "removeMember", "connect"]
        for each in (theirs, rotated, stale, untouched):
            each.client = again.client
        stale.tokens = replaced
        assert [each.refresh().is_success for each in (theirs, rotated, stale, untouched)] == [
            False,
            True,
            False,
            True,
        ]
        returning = Visitor(again.client)
        returning.client.cookies = browser.client.cookies
        assert returning.open("/").path == "/sign-in"


def test_one_recovered_workspace_brings_its_members_and_connections(
    client, store, api, key, clock, command, tmp_path
):
    clock.now = system_clock()
    member = ok(api.post("/members", {"email": "editor@example.com"}))
    assistant = Assistant(client).connect(as_member(client, store, member))
    back_up(store, open_destination(str(tmp_path / "backup")))
    Store(Settings(data=(in_use := tmp_path / "in-use"))).close()

    command("recover", tmp_path / "backup", "--workspace", "default", "--data", in_use)

    with opened(in_use, key) as again:
        assistant.client = again.client
        assert assistant.works()
        for route in ("/members", "/audit"):
            assert ok(again.get(route)) == ok(api.get(route))
