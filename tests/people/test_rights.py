"""Write paths, what ends with a key, the audit list, and who resolves a correction."""

import pytest

from notestore.errors import Unauthorized
from notestore.operations.keys import create_key
from tests.api.web.visitor import Visitor
from tests.support import git, ok, refused


def test_a_key_with_write_paths_reads_everything_and_writes_only_there(api):
    for path in ("inbox/a", "log", "logbook", "policy"):
        api.write(path, "x\n")
    scribe = api.with_key("scribe", writePaths=["inbox/", "log"])
    assert ok(scribe.get("/"))["key"]["writePaths"] == ["inbox", "log"]
    assert scribe.text("policy") == "x\n"
    scribe.edit("log", append="y\n")
    scribe.write("inbox/deep/b", "x")
    for path in ("policy", "logbook"):
        refused(scribe.patch(f"/notes/{path}", {"append": "y", "reason": "r"}), 403, "read_only")
    for path, to in (("inbox/a", "out"), ("policy", "inbox/policy")):
        refused(
            scribe.post("/move", {"path": path, "to": to, "baseRevision": 1, "reason": "r"}), 403, "read_only"
        )
    api.write("policy", "[[inbox/a]]\n", 1)
    assert scribe.move("inbox/a", "inbox/c", 1)["broken"] == ["policy"]


@pytest.mark.parametrize(
    "fields",
    [
        {"writePaths": []},
        {"writePaths": ["Inbox"]},
        {"writePaths": ["inbox/*"]},
        {"writePaths": ["../inbox"]},
        {"writePaths": ["log"], "folder": "inbox"},
        {"writePaths": ["inbox"], "role": "master"},
        {"writePaths": ["inbox"], "role": "read"},
    ],
    ids=str,
)
def test_write_paths_that_would_not_do_what_they_say_are_refused(api, fields):
    api.write("inbox/a", "x")
    assert api.post("/keys", {"label": "k", **fields}).status_code == 400


def test_a_write_path_that_names_nothing_or_is_moved_is_said(api):
    api.write("log", "x")
    assert "later" in ok(api.post("/keys", {"label": "k", "writePaths": ["log", "later"]}))["notice"]
    assert "is limited to log" in str(api.move("log", "diary", 1))


@pytest.mark.settings(webhook_urls="https://hooks.example/")
def test_revoking_lists_what_a_key_made_and_cascade_ends_it(client, api):
    api.write("plan", "x")
    leaked, kept = api.with_key("leaked", role="master"), ok(api.post("/links", {"path": "plan"}))
    child = leaked.with_key("child", role="master")
    grandchild, link = child.with_key("grandchild"), ok(child.post("/links", {"path": "plan"}))
    ok(leaked.post("/webhooks", {"url": "https://hooks.example/in"}))
    ok(leaked.post("/members", {"email": "editor@example.com"}))

    def made(**query):
        return [
            (each["kind"], each["ended"])
            for each in ok(api.delete(f"/keys/{leaked.prefix}", **query))["made"]
        ]

    kinds = ["key", "member", "key", "link", "webhook"]
    assert made() == [(kind, False) for kind in kinds]
    assert grandchild.text("plan") == "x"
    assert made(cascade=True) == [(kind, True) for kind in kinds]
    assert [each.get("/").status_code for each in (leaked, child, grandchild)] == [401] * 3
    assert [client.get(each["url"]).status_code for each in (link, kept)] == [404, 200]
    assert ok(api.get("/webhooks"))["items"] == ok(api.get("/members"))["items"] == made() == []


def test_revoking_lists_the_open_proposals_of_a_key_and_cascade_rejects_them(api, owner):
    leaked, other = api.with_key("leaked", role="master"), api.with_key("other", role="propose")
    agent = leaked.with_key("agent", role="propose")
    taken, waiting, kept = (
        ok(by.put(f"/notes/{run}", {"content": "x", "reason": "r", "run": run}), 202)["proposalId"]
        for by, run in ((agent, "a"), (agent, "b"), (other, "c"))
    )
    ok(api.post(f"/proposals/{taken}/accept", {}))

    def proposals(**query):
        made = ok(api.delete(f"/keys/{leaked.prefix}", **query))["made"]
        return [(each["id"], each["ended"]) for each in made if each["kind"] == "proposal"]

    def states():
        return [ok(api.get(f"/proposals/{each}"))["state"] for each in (taken, waiting, kept)]

    question = owner.open("/settings").submit("/settings/keys/revoke", {"prefix": agent.prefix})
    assert waiting in question.text
    assert (proposals(), states()) == ([(waiting, False)], ["accepted", "open", "open"])
    assert (proposals(cascade=True), states()) == ([(waiting, True)], ["accepted", "rejected", "open"])
    assert proposals() == []


def test_replacing_a_master_key_with_cascade_spares_the_new_one(api):
    new, other = api.with_key("new", role="master"), api.with_key("other")
    ok(new.delete(f"/keys/{api.prefix}", cascade=True))
    assert [each.get("/").status_code for each in (api, other, new)] == [401, 401, 200]


def test_a_request_that_was_admitted_before_its_key_was_revoked_makes_nothing(api, store):
    leaked = api.with_key("leaked", role="master")
    admitted = store.authenticate(leaked.key)
    ok(api.delete(f"/keys/{leaked.prefix}", cascade=True))
    with pytest.raises(Unauthorized):
        create_key(admitted, label="late")


def test_the_settings_ask_what_is_to_end_with_a_key(api, owner):
    maker = api.with_key("maker", role="master")
    child = maker.with_key("child")
    question = owner.open("/settings").submit("/settings/keys/revoke", {"prefix": maker.prefix})
    assert child.prefix in question.text
    ok(maker.get("/"))
    question.submit("/settings/keys/revoke", cascade="true")
    assert [each.get("/").status_code for each in (maker, child)] == [401, 401]


def test_the_audit_list_has_each_change_once_with_who_made_it(api):
    api.write("plan", "x")
    deputy = api.with_key("deputy", role="master")
    link = ok(deputy.post("/links", {"path": "plan"}))
    for _ in range(2):
        ok(deputy.patch("/settings", {"retentionDays": 30, "readOnlyPaths": ["plan"]}))
        ok(deputy.delete(f"/links/{link['id']}"))
    ok(deputy.patch("/settings", {"retentionDays": 1, "dryRun": True}))
    first = ok(api.get("/audit", limit=3))
    rest = ok(api.get("/audit", cursor=first["cursor"]))
    assert [
        (each["label"], each["action"], each["target"], each["detail"])
        for each in first["items"] + rest["items"]
    ] == [
        ("deputy", "revokeLink", link["id"], None),
        ("deputy", "settings", None, "readOnlyPaths: 1 listed, retentionDays: 30"),
        ("deputy", "createLink", link["id"], None),
        ("master", "createKey", deputy.prefix, "master"),
    ]
    assert rest["cursor"] is None
    refused(api.with_key("writer").get("/audit"), 403, "forbidden")


def test_a_correction_is_resolved_by_its_maker_or_by_whoever_may_write_the_note(client, api):
    for path in ("policy", "plan", "inbox/a"):
        api.write(path, "x")
    ok(api.patch("/settings", {"readOnlyPaths": ["policy"]}))
    writer, scribe = api.with_key("writer"), api.with_key("scribe", writePaths=["inbox"])

    def resolve(maker, resolver, path):
        made = ok(maker.post("/corrections", {"path": path, "text": "wrong"}))
        return resolver.post(f"/corrections/{made['correctionId']}/resolve", {})

    refused(resolve(api, writer, "policy"), 403, "read_only")
    refused(resolve(api, scribe, "plan"), 403, "read_only")
    for case in (
        (writer, writer, "policy"),
        (writer, api, "policy"),
        (api, writer, "plan"),
        (api, scribe, "inbox/a"),
    ):
        ok(resolve(*case))
    assert [each["path"] for each in ok(api.get("/corrections"))["items"]] == ["policy", "plan"]
    visitor = Visitor(client).sign_in(writer.key)
    assert ["Resolve" in visitor.note(path).inside("button") for path in ("policy", "plan")] == [False, True]


def test_open_corrections_are_listed_by_folder_and_page_under_todays_paths(api):
    for path in ("team/a", "other", "team/b", "team/gone"):
        api.write(path, "x")
        ok(api.post("/corrections", {"path": path, "text": f"about {path}"}))
    api.remove("team/gone", 1)
    api.move("team/b", "team/c", 1)
    first = ok(api.get("/corrections", folder="team", limit=1))
    rest = ok(api.get("/corrections", folder="team", limit=1, cursor=first["cursor"]))
    found = [(each["path"], each["text"]) for each in first["items"] + rest["items"]]
    assert (found, rest["cursor"]) == ([("team/a", "about team/a"), ("team/c", "about team/b")], None)


def test_with_no_provider_the_pages_offer_none_and_adding_a_member_says_so(client, api):
    assert "your account" not in Visitor(client).open("/sign-in").text
    Visitor(client).open("/sign-in/provider", 404)
    assert "NOTESTORE_OIDC_ISSUER" in ok(api.post("/members", {"email": "editor@example.com"}))["notice"]


def test_redaction_does_not_pass_over_a_text_in_an_address_or_a_write_path(api):
    api.write("plan", "first-secret second-secret")
    ok(api.post("/members", {"email": "first-secret@example.com"}))
    api.with_key("k", writePaths=["second-secret"])
    for text, place in (("first-secret", "member"), ("second-secret", "key")):
        assert (
            place
            in refused(api.post("/redact", {"text": text, "reason": "r"}), 400, "invalid_request")["message"]
        )


def test_the_commands_manage_members_and_keys_and_show_the_audit_list(command):
    command("member", "add", "editor@example.com", "--write-path", "inbox")
    changed = command.json("member", "set", "Editor@example.com", "--role", "read", "--unlimited")
    assert (changed["role"], changed["writePaths"]) == ("read", None)
    assert "has not signed in" in command("member", "list").stdout
    assert "Removed usr_" in command("member", "remove", "editor@example.com", "--cascade").stdout
    assert command.json("key", "create", "--label", "k", "--write-path", "a")["writePaths"] == ["a"]
    actions = [each["action"] for each in command.json("audit")["items"]]
    assert actions == ["createKey", "removeMember", "changeMember", "addMember"]


def test_the_commands_work_against_a_server_with_a_masters_key(command, key, serve):
    remote = {"NOTESTORE_URL": serve().url, "NOTESTORE_KEY": key}
    added = command.json("member", "add", "editor@example.com", "--folder", "team", env=remote)
    changed = command.json("member", "set", added["id"], "--role", "read", env=remote)
    assert (changed["role"], changed["folder"]) == ("read", "team")
    assert command.json("member", "set", added["id"], "--unlimited", env=remote)["folder"] is None
    made = command.json("key", "create", "--label", "k", "--expires", "1d", env=remote)
    assert command.json("key", "revoke", made["prefix"], "--cascade", env=remote)["revokedAt"]
    assert {each["label"] for each in command.json("audit", env=remote)["items"]} == {"master"}


def test_a_read_only_field_with_its_colon_is_refused(api):
    error = refused(api.patch("/settings", {"readOnlyFields": ["owner: "]}), 400, "invalid_request")
    assert error["hint"] == "Use owner, without the colon."


def test_a_push_keeps_to_the_write_paths(api, serve, tmp_path):
    for path in ("inbox/a", "policy"):
        api.write(path, "old\n")
    url = serve().url.replace("//", f"//git:{api.with_key('scribe', writePaths=['inbox']).key}@")
    git(tmp_path, "clone", f"{url}/git/default.git", clone := tmp_path / "clone")
    (clone / "inbox/a.md").write_text("new\n")
    git(clone, "commit", "-am", "inside")
    git(clone, "push")
    git(clone, "pull", "--ff-only")
    (clone / "policy.md").write_text("new\n")
    git(clone, "commit", "-am", "outside")
    with pytest.raises(AssertionError, match="read-only for this key"):
        git(clone, "push")
    assert api.notes() == {"inbox/a": "new\n", "policy": "old\n"}
