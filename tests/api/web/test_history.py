import pytest

from notestore.jobs.maintenance import maintain
from tests.api.web.visitor import Visitor
from tests.support import ok


@pytest.fixture
def compared(api, owner):
    def compare(old, new, query=""):
        note = api.write("a", old)
        api.write("a", new, 1)
        return owner.open(f"/compare/{note['id']}{query}")

    return compare


def test_the_timeline_pages_through_revisions_and_restores_with_one_click(api, owner):
    for number in range(52):
        api.write("a", f"text {number + 1}", number, reason=f"step {number + 1}")
    first = owner.note("a").follow("History")
    older = first.follow("Older")
    assert [row.split("\n")[0] for row in older.inside("li")] == ["step 2", "step 1"]
    assert older.follow("View").inside("article") == ["text 2"]
    assert "back to revision 1" in older.submit("/restore", {"seq": "1"}).text
    assert (api.text("a"), api.read("a")["revision"]) == ("text 1", 53)
    stale = first.submit("/restore", {"seq": "40"}, status=409)
    assert api.text("a") == "text 1"
    stale.submit("/restore")
    assert api.text("a") == "text 40"


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ("It costs 18,000 in all.\n", "It costs 80,000 in all.\n", ["18,000"], ["80,000"]),
        ("a very old dog sleeps here\n", "a brand new dog sleeps here\n", ["very old"], ["brand new"]),
        ("one two three\nfour five\n", "one two\nthree four six\n", ["five"], ["six"]),
        ("明天在北京开会\n", "明天在上海开会\n", ["北京"], ["上海"]),
        ("It is shut. Go round.\n", "It is shut.\n", ["Go round."], []),
        ("keep this <i>\n", "keep this <b>\n", ["i"], ["b"]),
        ("Entirely one thing\n", "Wholly different\n", [], []),
    ],
)
def test_changed_words_are_marked_in_both_views(compared, old, new, removed, added):
    page = compared(old, new)
    for each in (page, page.follow("Side by side")):
        assert (each.inside("del"), each.inside("ins")) == (removed, added)


def test_side_by_side_puts_a_line_beside_the_one_that_it_became(compared):
    page = compared("the pier is closed\n", "new\nthe pier is open\n", "?view=split")
    assert page.inside("tr") == ["1new", "1the pier is closed2the pier is open"]


def test_unchanged_lines_are_folded_and_can_be_shown(compared):
    lines = [f"l{number}\n" for number in range(1, 21)]
    page = compared("".join(lines), "".join([*lines[:9], "-- new\n", *lines[9:]]))
    assert page.inside("tr")[2:6] == ["88l8", "99l9", "10-- new", "1011l10"]
    whole = page.follow("Show 6 unchanged lines").inside("tr")
    assert (len(whole), whole[0], whole[-1]) == (21, "11l1", "2021l20")


def test_a_change_of_line_end_alone_is_visible(compared):
    assert compared("a\x0c\rb\r\nc", "a\x0c\rb\nc\n").inside("tr") == [
        "1a\x0c\rbCRLF",
        "2cno line end",
        "1a\x0c\rb",
        "2c",
    ]


def test_two_lines_of_a_megabyte_give_a_small_page_with_the_change_in_it(compared):
    half = "word " * 100_000
    page = compared(f"{half}north {half}", f"{half}SOUTH {half}")
    assert (page.inside("del"), page.inside("ins")) == (["north"], ["SOUTH"])
    assert len(page.html) < 20_000
    assert len(page.follow("Blame").html) < 30_000


def test_a_long_diff_comes_in_pages(compared):
    page = compared("", "".join(f"l{number}\n" for number in range(1, 3003)))
    assert page.follow("Next lines").inside("tr") == ["3001l3001", "3002l3002"]
    assert page.follow("Blame").follow("Next lines").values("p", "data-line") == ["3001", "3002"]


@pytest.mark.parametrize(
    ("old", "new"), [("a\n" * 30_000, "b\n" * 30_000), ("", "\n" * 4_000_000)], ids=["cells", "lines"]
)
def test_a_diff_over_a_limit_says_so_and_offers_both_texts(compared, old, new):
    page = compared(old, new)
    assert "too large to compare" in page.text
    assert page.visitor.client.get(page.link("Raw text of revision 2")).text == new


def test_blame_names_who_wrote_each_line(api, owner):
    api.write("a", "one\ntwo\n", reason="start")
    api.with_key("agent").edit("a", 1, expect="two", replace="TWO", reason="shout")
    page = owner.note("a").follow("Blame")
    assert page.text.index("masterstart") < page.text.index("one") < page.text.index("agentshout")
    assert page.link("shout").endswith("?seq=2")


def test_an_attachment_is_compared_and_restored(api, owner, attach):
    picture = attach("p.png", b"one")
    attach("p.png", b"two", 1)
    page = owner.open(f"/compare/{picture['id']}")
    assert [owner.client.get(src).content for src in page.values("img", "src")[1:]] == [b"one", b"two"]
    page.submit("/restore")
    assert api.get("/files/p.png").content == b"one"


def test_the_trash_restores_and_asks_for_a_path_where_the_old_one_is_taken(api, owner):
    for path in ("a", "b"):
        api.write(path, f"old {path}")
        api.remove(path, 1)
    api.write("b", "successor")
    trash = owner.open("/trash")
    trash.submit("/restore", status=409).submit("/restore", to="c")
    owner.open("/trash").submit("/restore")
    assert api.notes() == {"a": "old a", "b": "successor", "c": "old b"}
    assert "The trash is empty" in owner.open("/trash").text


def test_activity_is_grouped_by_run_charted_and_filtered(api, owner, clock):
    agent = api.with_key("agent")
    api.write("x/a", "1", reason="by hand")
    clock.advance(days=2)
    for path in ("x/b", "y/c"):
        agent.write(path, "1", run="night", reason=f"made {path}")
    page = owner.open("/activity")
    assert page.text.count("Undo this run") == 1
    assert page.inside("title")[1:] == ["1 Jan 2026: 1 change", "3 Jan 2026: 2 changes"]

    def reasons(query):
        text = owner.open(f"/activity?{query}").text
        return [reason for reason in ("by hand", "made x/b", "made y/c") if reason in text]

    assert reasons(f"prefix={agent.prefix}&folder=x") == ["made x/b"]
    assert reasons("until=2026-01-02T00:00&since=") == ["by hand"]
    assert reasons("run=night") == ["made x/b", "made y/c"]


def test_a_plan_is_applied_only_while_it_stands(api, owner):
    api.write("a", "one\ntwo\n")
    api.with_key("agent").write("a", "one wrong\ntwo\n", 1, run="night")
    plan = owner.open("/activity").follow("Undo this run")
    assert plan.inside("del") == ["wrong"]
    api.edit("a", append="three\n")
    fresh = plan.submit("/undo", status=409)
    assert "out of date" in fresh.text
    assert api.read("a")["revision"] == 3
    fresh.submit("/undo")
    assert api.text("a") == "one\ntwo\nthree\n"


def test_a_plan_that_has_grown_or_shrunk_at_the_same_revision_is_out_of_date(api, client):
    for path in ("a", "b", "c"):
        api.write(path, "good")
    api.write("a", "bad", 1, run="night")
    api.write("c", "bad", 1, run="night")
    api.remove("b", 1, run="night")
    api.write("b", "successor")
    plan = Visitor(client).sign_in(api.with_key("w").key).open("/undo?run=night&on_conflict=skip")
    api.remove("b", 3)
    grown = plan.submit("/undo", status=409)
    ok(api.patch("/settings", {"readOnlyPaths": ["c"]}))
    shrunk = grown.submit("/undo", status=409)
    assert ["out of date" in page.text for page in (grown, shrunk)] == [True, True]
    assert api.notes() == {"a": "bad", "c": "bad"}
    shrunk.submit("/undo")
    assert api.notes() == {"a": "good", "b": "good", "c": "bad"}


def test_a_plan_says_where_a_note_comes_from_when_it_moves_it(api, owner):
    api.write("first", "one")
    api.move("first", "second", 1, run="night")
    api.write("second", "two", 2, run="night")
    planned = owner.open("/undo?run=night").inside("summary")[-1]
    assert planned.startswith("first")
    assert "from second" in planned


def test_a_conflict_in_a_plan_is_shown_and_needs_a_choice(api, owner):
    api.write("a", "before\n")
    change = api.write("a", "written\n", 1)["changeId"]
    api.write("a", "current\n", 2)
    plan = owner.open(f"/undo?change_id={change}")
    assert "Beforebefore As it was writtenwritten Nowcurrent" in plan.text
    assert "Apply this plan" not in plan.text
    plan.follow("Overwrite the later edit").submit("/undo")
    assert api.text("a") == "before\n"


def test_going_back_far_needs_a_tick(api, owner):
    api.write("kept", "1")
    back = owner.open("/activity").link("Go back to this time")
    steps = [{"op": "write", "path": f"n{number}", "content": ""} for number in range(21)]
    ok(api.post("/batch", {"operations": steps, "reason": "flood"}))
    plan = owner.open(back)
    assert "deletes 21 notes" in plan.text
    plan.submit("/undo", status=409).submit("/undo", force="true")
    assert api.paths() == ["kept"]


def test_shortening_retention_asks_first_and_leaves_a_gap_in_the_timeline(api, client, key, clock, store):
    for number in range(3):
        note = api.write("a", f"text {number}", number)
    clock.advance(days=40)
    owner = Visitor(client).sign_in(key)
    question = owner.open("/settings").submit("/settings/retention", days="30")
    assert "will remove 2 revisions" in question.text
    assert ok(api.get("/activity/retention"))["effectiveDays"] is None
    assert "kept for 30 days" in question.submit("/settings/retention").text
    maintain(store, store.workspaces.named("default"), trust_clock=True)
    assert "2 revisions here are no longer kept" in owner.open(f"/history/{note['id']}").text
    owner.open(f"/history/{note['id']}/1", 410)
    assert "for ever" in owner.open("/settings").submit("/settings/retention", days="").text
