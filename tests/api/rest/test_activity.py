import shutil
from itertools import product

from starlette.testclient import TestClient

from notestore.operations.browsing import per_day
from notestore.store import Store
from notestore_api.app import create_app
from tests.api.rest.imported import put_as_imported
from tests.support import Api, git, ok, refused


def busy_day(api):
    agent = api.with_key("agent")
    for who, folder, run in ((api, "f", None), (agent, "f/g", "job"), (agent, "fx", None), (api, "h", "job")):
        who.write(f"{folder}/a", "---\nstatus: open\n---\n", run=run)
        who.edit(f"{folder}/a", append="more", run=run)
        who.move(f"{folder}/a", f"{folder}/b", 2, run=run)
        ok(who.post("/corrections", {"path": f"{folder}/b", "text": "wrong", "run": run}))
    api.remove("f/g/b", 3)
    return agent


def test_an_entry_says_who_changed_which_fields_when_and_why(api):
    api.write("sites/harbour", "---\nstatus: Open\nkept: 1\n---\nbody\n")
    request = {"baseRevision": 1, "expect": "Open", "replace": "Closed", "reason": "inspection done"}
    made = ok(api.patch("/notes/sites/harbour", request, headers={"User-Agent": "curl/8.5.0"}))
    page = ok(api.get("/activity"))
    assert page["nextBefore"] is None
    assert page["items"][0] == {
        "id": 2,
        "op": "update",
        "kind": "note",
        "path": "sites/harbour",
        "noteId": made["id"],
        "createdAt": api.read("sites/harbour")["at"],
        "reason": "inspection done",
        "run": None,
        "actor": {"kind": "apiKey", "id": api.prefix, "name": "master"},
        "fields": ["status"],
        "diff": [{"field": "status", "from": "Open", "to": "Closed"}],
        "revision": 2,
        "changeId": made["changeId"],
        "hasSnapshot": True,
        "lines": {"added": 1, "removed": 1},
        "context": {"ip": "testclient", "userAgent": "curl/8.5.0"},
    }


def test_a_diff_covers_the_path_and_the_changed_lines_cut_short(api, access):
    api.write("a", "one\ntwo\nthree\n")
    api.edit("a", 1, expect="two", replace="2")
    api.move("a", "b", 2)
    api.edit("b", append="x" * 100_000)
    put_as_imported(access, {"p.png": b"\xff"})
    attachment, long, moved, edited, _ = api.activity()
    assert edited["diff"] == [{"field": "body", "from": "two", "to": "2"}]
    assert moved["diff"] == [{"field": "path", "from": "a", "to": "b"}]
    assert long["diff"][0]["to"] == "x" * 499 + "…"
    assert (attachment["kind"], attachment["path"], attachment["diff"]) == ("attachment", "p.png", [])


def test_one_entry_comes_with_the_state_before_it(api):
    api.write("a", "---\nn: 1\n---\n")
    api.move("a", "b", 1)
    added, moved = reversed(api.activity())
    before = {"path": "a", "revision": 1, "content": "---\nn: 1\n---\n", "fields": {"n": 1}}
    assert ok(api.get(f"/activity/{moved['id']}")) == moved | {"before": before}
    assert ok(api.get(f"/activity/{added['id']}")) == added | {"before": None, "hasSnapshot": False}
    refused(api.get("/activity/99"), 404, "not_found")


def test_every_mix_of_filters_pages_through_exactly_what_it_names(api):
    agent = busy_day(api)
    everything = api.activity()
    assert [entry["id"] for entry in everything] == list(range(17, 0, -1))
    deleted, since, until = everything[0]["noteId"], everything[-4]["createdAt"], everything[2]["createdAt"]
    scopes = [
        ({}, lambda entry: True),
        ({"folder": "f"}, lambda entry: entry["path"].startswith("f/")),
        ({"noteId": deleted}, lambda entry: entry["noteId"] == deleted),
        ({"path": "f/g/b"}, lambda entry: entry["noteId"] == deleted),
    ]
    filters = [
        ({"prefix": agent.prefix}, lambda entry: entry["actor"]["id"] == agent.prefix),
        ({"run": "job"}, lambda entry: entry["run"] == "job"),
        ({"op": "move"}, lambda entry: entry["op"] == "move"),
        ({"since": since, "until": until}, lambda entry: since <= entry["createdAt"] < until),
    ]
    for mix in product(scopes, *([scopes[0], each] for each in filters)):
        query = {name: value for fields, _ in mix for name, value in fields.items()}
        pages = [ok(api.get("/activity", limit=4, **query))]
        while before := pages[-1]["nextBefore"]:
            pages.append(ok(api.get("/activity", limit=4, before=before, **query)))
        wanted = [entry for entry in everything if all(holds(entry) for _, holds in mix)]
        assert [entry for page in pages for entry in page["items"]] == wanted, query
        assert pages[-1]["items"], query


def test_a_page_holds_fifty_by_default_and_two_hundred_at_most(api, access):
    put_as_imported(access, {f"{number}.md": b"" for number in range(201)})
    assert (len(api.activity()), len(api.activity(limit=200))) == (50, 200)
    for query in ({"limit": 201}, {"op": "x"}, {"since": "2026-01-01T00:00"}, {"path": "1", "folder": "f"}):
        refused(api.get("/activity", **query), 400, "invalid_request")


def test_every_reply_is_the_same_after_the_index_is_rebuilt(settings, store, key, data):
    def replies(api):
        paths = api.paths()
        notes = [(api.read(path), api.history(path), api.history(path, view="blame")) for path in paths]
        plan = api.rollback(run="job", dryRun=True)
        return api.activity(), api.items(deleted=True), notes, plan

    with TestClient(create_app(store)) as client:
        api = Api(client, key)
        api.rollback(prefix=busy_day(api).prefix)
        before = replies(api)
    shutil.rmtree(data / "index")
    with TestClient(create_app(Store(settings))) as client:
        assert replies(Api(client, key)) == before


def test_a_clone_shows_no_address_or_user_agent(api, repository, tmp_path):
    ok(api.put("/notes/n", {"content": "x", "reason": "r"}, headers={"User-Agent": "SecretBrowser"}))
    git(tmp_path, "clone", "--quiet", repository, "clone")
    cloned = git(tmp_path / "clone", "log", "--patch", "--format=raw")
    assert ("SecretBrowser" in cloned, "testclient" in cloned) == (False, False)


def test_a_blank_run_matches_nothing_in_the_list_or_the_daily_counts(api, access):
    api.write("a", "x", run="job")
    assert api.activity(run=" ") == []
    assert [sum(day.entries for day in per_day(access, run=run).items) for run in (" ", " job ")] == [0, 1]


def test_a_caller_that_polls_gets_what_followed_an_entry_once_and_oldest_first(api):
    for path in ("f/a", "other", "f/b", "f/c", "last"):
        api.write(path, "x")

    def poll(after):
        page = ok(api.get("/activity", after=after, folder="f", limit=2))
        return [entry["path"] for entry in page["items"]], page["more"], page["nextAfter"]

    assert poll(0) == (["f/a", "f/b"], True, 3)
    assert poll(3) == (["f/c"], False, 5)
    assert poll(5) == ([], False, 5)
    refused(api.get("/activity", after=6), 410, "resync")
    refused(api.get("/activity", after=1, before=3), 400, "invalid_request")


def test_polling_across_entries_that_retention_removed_asks_for_a_resync(api, clock, run_jobs):
    api.write("n", "one")
    api.write("n", "two", 1)
    ok(api.patch("/settings", {"retentionDays": 30}))
    clock.advance(days=40)
    run_jobs()
    refused(api.get("/activity", after=0), 410, "resync")
    assert [entry["revision"] for entry in api.activity(after=1)] == [2]
