import random

import pytest

from notestore.operations.batch import batch
from notestore.operations.listing import list_notes, list_tags
from tests.support import ok, refused

NOTES = {
    "adr/1": "---\nstatus: Accepted\nrank: 9\ndue: 2027-01-05\ntags: [DB, infra/aws]\n---\nUse SQLite.",
    "adr/2": '---\r\nStatus: rejected\r\nrank: "10"\r\ntags: db, Web\r\n---\r\nIt was status:accepted once.',
    "adr/old/3": "---\nstatus: [open, accepted]\nrank: 2.5\ndue: 2026-03-01\ndone: true\n---\n#infra `#code`",
    "broken": "---\ntitle: Fwd: hints\nstatus: open\n---\n",
    "empty": "---\nstatus:\nowner: {name: x}\nzip: 007\n---\n#cafe\u0301",
}


@pytest.fixture(autouse=True)
def notes(access):
    steps = [{"op": "write", "path": path, "content": content} for path, content in NOTES.items()]
    batch(access, operations=steps, reason="test")


def listed(api, **query):
    """Two at a time, so that every list also tests its cursors."""
    paths, cursor = [], None
    while True:
        page = ok(api.get("/notes", limit=2, cursor=cursor, **query))
        paths += [item["path"] for item in page["items"]]
        if not (cursor := page["cursor"]):
            return " ".join(paths)


def test_tags_and_conditions_choose_the_notes_that_pass_them_all(api):
    for query, paths in [
        ({"tag": "db"}, "adr/1 adr/2"),
        ({"tag": ["#DB", "web"]}, "adr/2"),
        ({"tag": "infra"}, "adr/1 adr/old/3"),
        ({"tag": "infra/aws"}, "adr/1"),
        ({"tag": "infr"}, ""),
        ({"tag": "code"}, ""),
        ({"tag": "café"}, "empty"),
        ({"where": "status=accepted"}, "adr/1 adr/old/3"),
        ({"where": 'status = "REJECTED"'}, "adr/2"),
        ({"where": "status!=accepted"}, "adr/2 adr/old/3"),
        ({"where": "status"}, "adr/1 adr/2 adr/old/3"),
        ({"where": "owner"}, "empty"),
        ({"where": "owner>a"}, ""),
        ({"where": "rank>9"}, "adr/2"),
        ({"where": "rank<=9.0"}, "adr/1 adr/old/3"),
        ({"where": ["rank>=2.5", "rank<10", "due<2027"]}, "adr/old/3"),
        ({"where": "due>2026-12-31"}, "adr/1"),
        ({"where": "done=true"}, "adr/old/3"),
        ({"where": "zip=7"}, ""),
        ({"where": "zip=007"}, "empty"),
        ({"where": "status=accepted", "tag": "db"}, "adr/1"),
        ({"where": "status", "folder": "adr/old"}, "adr/old/3"),
    ]:
        assert listed(api, **query) == paths, query
    assert [item["path"] for item in ok(api.get("/search", q="accepted", where="rank>9"))["items"]] == [
        "adr/2"
    ]


def test_filters_follow_edits_moves_and_deletes(api):
    assert listed(api, tag="db") == "adr/1 adr/2"
    api.write("adr/1", "---\nstatus: open\n---\n", 1)
    api.move("adr/2", "two", 1)
    api.remove("adr/old/3", 1)
    assert (listed(api, tag="db"), listed(api, where="status=accepted")) == ("two", "")
    assert listed(api, where="status=open") == "adr/1"


def test_a_list_is_sorted_by_a_field_or_by_time_and_notes_without_the_field_come_last(api):
    api.write("adr/2", NOTES["adr/2"] + "!", 1)
    assert listed(api, sort="rank") == "adr/old/3 adr/1 adr/2 broken empty"
    assert listed(api, sort="-rank") == "adr/2 adr/1 adr/old/3 broken empty"
    assert listed(api, sort="-rank", tag="db", where="status") == "adr/2 adr/1"
    assert listed(api, sort="due") == "adr/old/3 adr/1 adr/2 broken empty"
    assert listed(api, sort="status") == "adr/1 adr/old/3 adr/2 broken empty"
    assert listed(api, sort="-at") == "adr/2 empty broken adr/old/3 adr/1"


def test_chosen_fields_come_with_each_item_or_the_reason_why_not(api):
    items = {item["path"]: item for item in ok(api.get("/notes", fields="status, due"))["items"]}
    assert items["adr/1"]["fields"] == {"status": "Accepted", "due": "2027-01-05"}
    assert items["adr/2"]["fields"] == {"status": "rejected"}
    assert (items["broken"]["fields"], items["broken"]["fieldsError"]["line"]) == ({}, 2)


def test_depth_one_gives_what_is_directly_there_and_counts_the_subfolders(api, clock):
    def level(**query):
        folders = ok(api.get("/notes", depth=1, **query))["folders"]
        return listed(api, depth=1, **query), {each["path"]: each["notes"] for each in folders}

    before = clock.mark()
    for path in ("adr", "adr0", "adr b/c"):
        api.write(path, "")
    assert level() == ("adr adr0 broken empty", {"adr": 3, "adr b": 1})
    assert level(at=before) == ("broken empty", {"adr": 3})
    assert level(folder="adr") == ("adr/1 adr/2", {"adr/old": 1})
    assert level(folder="adr", tag="infra") == ("adr/1", {"adr/old": 1})
    assert level(tag="db") == ("", {"adr": 2})


def test_tags_are_counted_as_the_notes_that_they_find(access):
    counts = {item.tag: item.count for item in list_tags(access).items}
    assert list(counts.items()) == [("db", 2), ("infra", 2), ("café", 1), ("infra/aws", 1), ("web", 1)]
    assert [item.tag for item in list_tags(access, folder="adr/old").items] == ["infra"]


def test_a_tag_field_or_value_that_matches_nothing_is_named_with_those_in_use(api):
    def notice(**query):
        return ok(api.get("/notes", **query))["notice"]

    assert notice(tag="dbs").startswith("No note has the tag dbs. Tags in use: db, infra")
    assert notice(where="stauts=open").startswith("No note has the field stauts. Fields in use: status")
    assert notice(where="status=rejcted").endswith("Values in use: rejected, accepted, open.")
    assert notice(sort="-deu").startswith("No note has the field deu.")
    assert notice(folder="nowhere") == "There is no folder nowhere."


def test_a_folder_key_learns_nothing_of_the_tags_and_fields_elsewhere(api, store):
    reader = api.with_key("reader", role="read", folder="adr/old")
    assert listed(reader, tag="infra") == listed(reader, sort="-rank") == "adr/old/3"
    assert ok(reader.get("/notes", tag="db"))["notice"] == "No note has the tag db. Tags in use: infra."
    assert "zip" not in ok(reader.get("/notes", where="owner"))["notice"]
    assert "rejected" not in ok(reader.get("/notes", where="status=x"))["notice"]
    assert [item.tag for item in list_tags(store.authenticate(reader.key)).items] == ["infra"]


def test_a_malformed_condition_is_refused_with_the_form_to_use(api):
    for where in (
        "",
        "=open",
        "status=",
        "status==open",
        "status:open",
        "status: open",
        "rank=>1",
        "rank<>1",
    ):
        assert "status=open" in refused(api.get("/notes", where=where), 400, "invalid_request")["hint"]
    for where in ("!status", "status~=op", "status is open", "status=open AND rank>1", "status=open,rank=1"):
        refused(api.get("/search", q="x", where=where), 400, "invalid_request")


def test_filters_and_sorting_are_refused_for_anything_but_todays_notes(api, clock):
    for query in ({"tag": "db"}, {"where": "status"}, {"sort": "due"}):
        for other in ({"at": clock.mark()}, {"deleted": True}, {"kind": "attachment"}, {"cursor": "v1.Ng"}):
            refused(api.get("/notes", **query, **other), 400, "invalid_request")
    for query in ({"sort": "due,rank"}, {"sort": "-"}, {"depth": 2}, {"tag": "db,web"}, {"tag": ""}):
        refused(api.get("/notes", **query), 400, "invalid_request")


@pytest.mark.parametrize("sort", ["rank", "-rank"])
@pytest.mark.parametrize("filters", [{}, {"tag": ["t"]}, {"tag": ["t"], "where": ["open=yes"]}])
def test_a_short_first_page_is_the_start_of_the_whole_list(api, access, sort, filters):
    chance, ranks = random.Random(1), ["1", "2", "2", "10", "a", "[1, z]", "[b, 3]", "", "{a: 1}"]
    ranks += ["z" * 200 + end for end in "abc"]
    matter = (
        f"rank: {chance.choice(ranks)}\ntags: {chance.choice('tu')}\nopen: {chance.choice(['yes', 'no'])}"
        for _ in range(80)
    )
    steps = [
        {"op": "write", "path": f"n{at}", "content": f"---\n{each}\n---\n"} for at, each in enumerate(matter)
    ]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))
    whole = list_notes(access, sort=sort, **filters).items
    assert len(whole) > 10
    for limit in range(1, len(whole), 3):
        assert list_notes(access, sort=sort, limit=limit, **filters).items == whole[:limit]


@pytest.mark.parametrize("bound", ["2027-1-1", "1/2/2027", "today", "2d", "20270101"])
def test_a_bound_that_is_no_date_is_refused_for_a_field_of_dates(api, access, bound):
    api.write("plans/a", "---\ndue: 2027-02-01\n---\nword")
    api.write("other/b", "---\ndue: soon\n---\nword")
    for route, more in (
        ("/notes", {}),
        ("/search", {"q": "word"}),
        ("/search", {"q": "word", "removed": True}),
    ):
        response = api.get(route, where=f"due<{bound}", **more)
        assert (response.status_code, "holds dates" in response.text) == (400, True)
    ok(api.get("/notes", where=f"due<{bound}", folder="other"))
    assert [item.path for item in list_notes(access, folder="plans", where=["due<'2027-03'"]).items] == [
        "plans/a"
    ]
