import pytest

from notestore.control.workspaces import WorkspaceSettings
from notestore.operations.batch import batch
from notestore.operations.search import search
from notestore.search import ranking
from tests.support import ok, refused

FILLER = "and then some more words " * 10


def found(api, q, **query):
    return [item["path"] for item in ok(api.get("/search", q=q, **query))["items"]]


def write_all(access, notes):
    steps = [{"op": "write", "path": path, "content": content} for path, content in notes.items()]
    batch(access, operations=steps, reason="test")


@pytest.fixture(params=["master", "folder key"])
def asker(request, api):
    return api if request.param == "master" else api.with_key("reader", role="read", folder="in")


def test_path_and_title_weigh_more_than_the_body_and_many_mentions_more_than_one(access, asker):
    write_all(
        access,
        {
            "in/harbour": f"nothing {FILLER}",
            "in/heading": f"# Harbour\n{FILLER}",
            "in/matter": f"---\ntitle: Harbour\n---\n{FILLER}",
            "in/thrice": f"harbour harbour harbour {FILLER}",
            "in/once": f"harbour {FILLER}",
            "in/once-in-many": f"harbour {FILLER * 5}",
        },
    )
    paths = found(asker, "harbour")
    assert set(paths[:3]) == {"in/harbour", "in/heading", "in/matter"}
    assert paths[3:] == ["in/thrice", "in/once", "in/once-in-many"]
    assert found(asker, "harbour", limit=4) == paths[:4]


def test_the_best_note_is_found_among_hundreds_of_newer_matches(access, asker):
    write_all(access, {"in/best": "apple apple pear pear"})
    write_all(access, {f"in/n{number}": "apple pear and more" for number in range(500)})
    assert found(asker, "apple", limit=2) == found(asker, "apple pear", limit=2) == ["in/best", "in/n499"]


def test_the_rarer_word_of_a_query_counts_for_more(access, asker):
    write_all(access, {"in/a": "rare rare usual", "in/b": "rare usual usual"})
    write_all(access, {f"in/n{number}": "usual" for number in range(10)})
    assert found(asker, "usual rare", limit=2) == ["in/a", "in/b"]


@pytest.mark.parametrize("q", ["tablets", "What medication do I take in the morning?"])
def test_a_question_or_another_form_of_a_word_finds_the_note(access, api, q):
    notes = {"health": "Take one tablet of the medication each morning.", "other": "What do I do in the end?"}
    write_all(access, notes)
    assert found(api, q) == ["health"]


def test_notes_with_some_of_the_words_follow_those_with_all_unless_all_are_required(access, asker):
    write_all(access, {"in/both": f"apples {FILLER} pears", "in/one": f"apple {FILLER}", "in/none": FILLER})
    items = ok(asker.get("/search", q="apple pear"))["items"]
    assert [(item["path"], item["complete"]) for item in items] == [("in/both", True), ("in/one", False)]
    assert found(asker, "apple pear", match="all") == ["in/both"]


def test_a_quoted_phrase_is_required_and_matched_as_it_is_spelled(access, api):
    write_all(
        access, {"a": "the agreed plan", "b": "agreed plans for a harbour", "c": "plan agreed, harbour"}
    )
    assert found(api, 'harbour "agreed plan"') == ["a"]


def test_a_query_of_nothing_but_small_words_still_finds_them(access, api):
    write_all(access, {"band": "The Who", "other": "words"})
    assert found(api, "the who") == ["band"]


def test_a_note_comes_first_for_its_title_among_notes_that_say_more_of_the_same(access, api):
    titles = ["List Databases", "List All The Databases", "List The Tables Of All Databases By Size"]
    write_all(access, {f"n{at}": f"# {title}\n{FILLER}" for at, title in enumerate(titles)})
    write_all(access, {"talk": "list all the databases, " * 5})
    assert [found(api, title)[0] for title in titles] == ["n0", "n1", "n2"]


@pytest.mark.parametrize(
    ("language", "text", "q"),
    [
        ("german", "Die Häuser", "Haus"),
        ("french", "Elle est mangée", "manger"),
        ("russian", "новый", "новая"),
    ],
)
def test_forms_of_a_word_match_once_the_workspace_has_their_language(store, access, api, language, text, q):
    api.write("note", text)
    assert found(api, q) == []
    record = store.workspaces.named("default")
    with store.control.transaction():
        store.workspaces.save(record._replace(settings=WorkspaceSettings(language=language)))
    assert found(api, q) == ["note"]


def test_a_reply_says_when_there_are_more_and_pages_hold_each_match_once(access, api):
    write_all(access, {f"n{number}": "word " * (number % 5 + 1) for number in range(47)})
    pages = [ok(api.get("/search", q="word", offset=offset)) for offset in (0, 20, 40, 60)]
    assert [(len(page["items"]), page["more"]) for page in pages] == [
        (20, True),
        (20, True),
        (7, False),
        (0, False),
    ]
    assert [item["path"] for page in pages for item in page["items"]] == found(api, "word", limit=100)
    assert not ok(api.get("/search", q="word", limit=47))["more"]


def test_notes_whose_only_word_is_too_common_to_score_are_still_found(access, api, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_SCORED", 5)
    write_all(access, {"one": "rare", "both": "rare usual"} | {f"n{number}": "usual" for number in range(9)})
    assert found(api, "usual rare") == ["both", "one", *(f"n{number}" for number in reversed(range(9)))]


def test_of_two_long_notes_the_one_with_the_words_in_one_passage_wins(access, api):
    part = f"\n\n{FILLER * 4}\n\n"
    write_all(access, {"together": f"apple and pear{part}x and y{part}"})
    write_all(access, {"apart": f"apple and x{part}pear and y{part}"})
    assert found(api, "apple pear") == ["together", "apart"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("padding", [0, 100], ids=["short", "long"])
def test_a_result_shows_its_best_passage_as_plain_text_with_the_headings_above(api, ending, padding):
    text = (
        f"\ufeff---\nstatus: open\n---\n# Harbour\n\nA boat.\n\n{FILLER * padding}\n\n"
        "## The *quay*\n\n### Rules\n\n"
        "- **Moor** the [boat](https://example.com) at `dusk`.\n\n## Other\n\n```\n# no heading\n```\n"
    )
    api.write("a", text.replace("\n", ending))

    def shown(q):
        (item,) = ok(api.get("/search", q=q))["items"]
        return item["section"], item["snippet"]

    assert shown("mooring boats") == ("Harbour > The quay > Rules", "Moor the boat at dusk.")
    assert shown("heading") == ("Harbour > Other", "# no heading")
    assert shown("status")[1] == "status: open"


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ({"q": "zebra"}, "search the removed text"),
        ({"q": '"word one"'}, "Leave out the quotes"),
        ({"q": "word zebra", "match": "all"}, "only some of the words"),
        ({"q": "word", "folder": "nowhere"}, "There is no folder nowhere."),
        ({"q": "word", "tag": "boat"}, "No note has the tag boat. Tags in use: boats."),
        ({"q": "->"}, "no words"),
    ],
)
def test_an_empty_result_says_what_to_try(api, query, advice):
    api.write("a", "one word #boats")
    reply = ok(api.get("/search", **query))
    assert reply["items"] == []
    assert advice in reply["notice"]


def test_a_folder_holds_only_what_is_under_it(access, api):
    write_all(access, dict.fromkeys(["a", "a/x", "a/b/y", "ab/z", "b/a/w"], "word"))
    assert set(found(api, "word", folder="a")) == {"a/x", "a/b/y"}
    assert found(api, "word", folder="a/b/") == ["a/b/y"]


def test_a_folder_key_finds_nothing_outside_its_folder(access, api):
    write_all(access, {"in/deep/a": "word", "in/b": "word", "out/c": "word secret"})
    reader = api.with_key("reader", role="read", folder="in/deep")
    assert found(reader, "word") == found(reader, "word", folder="in") == ["in/deep/a"]
    assert found(reader, "secret") == []
    refused(reader.get("/search", q="word", folder="out"), 403, "forbidden")
    api.move("in/deep/a", "out/a", 1)
    assert found(reader, "word") == []


@pytest.mark.parametrize("elsewhere", ["apple", "pear", "filler " * 5000], ids=["apple", "pear", "long"])
def test_other_folders_have_no_say_in_a_folder_keys_order(access, api, elsewhere):
    write_all(
        access,
        {
            f"in/{apples}-{pears}-{filler}": "apple " * apples + "pear " * pears + "filler " * filler
            for apples in (1, 2, 5)
            for pears in (0, 1, 3)
            for filler in (0, 20, 200)
        },
    )
    write_all(access, {f"out/empty{number}": "" for number in range(100)})
    reader = api.with_key("reader", role="read", folder="in")
    before = [found(reader, q, limit=100) for q in ("apple", "apple pear")]
    write_all(access, {f"out/n{number}": elsewhere for number in range(30)})
    assert [found(reader, q, limit=100) for q in ("apple", "apple pear")] == before


@pytest.mark.parametrize("filler", ["some words. ", "très éloigné, ", "一些文字,"])
def test_a_snippet_shows_the_place_where_the_words_stand_together(api, filler):
    api.write("long", f"{filler * 3000} harbour {filler * 60} the Harbour\tInspection {filler * 3000}")
    (item,) = ok(api.get("/search", q="inspection harbour"))["items"]
    assert "the Harbour Inspection" in item["snippet"]
    assert len(item["snippet"]) <= 302


def test_a_snippet_marks_where_it_cuts_a_sentence(api):
    api.write("long", f"{FILLER * 20} harbour {FILLER * 20}")
    (item,) = ok(api.get("/search", q="harbour"))["items"]
    assert item["snippet"][0] == item["snippet"][-1] == "…"


def test_short_matches_leave_a_long_note_its_snippet(access):
    write_all(
        access, {"long": "filler " * 100_000 + "harbour"} | {f"n{each}": "harbour" for each in range(19)}
    )
    assert [item.snippet[-7:] for item in search(access, q="harbour").items] == ["harbour"] * 20


def test_the_text_form_has_a_row_and_a_snippet_for_each_match(api):
    note = api.write("a b", "one\nsearch ok\n\x1b[2J two")["id"]
    lines = api.get("/search", q="two", headers={"Accept": "text/plain"}).text.splitlines()
    assert lines[2:] == [
        "search ok",
        "matches 1",
        "more false",
        f"item {note} rev 1 path a b",
        "snippet one search ok [2J two",
    ]


@pytest.mark.parametrize(
    ("query", "status", "code"),
    [
        ({}, 400, "invalid_request"),
        ({"q": "a", "limit": 101}, 400, "invalid_request"),
        ({"q": "a", "folder": "../x"}, 400, "invalid_path"),
        ({"q": " ".join(map(str, range(65)))}, 413, "too_large"),
    ],
)
def test_a_request_past_the_limits_is_refused(api, query, status, code):
    refused(api.get("/search", **query), status, code)


def test_of_two_titles_with_forms_of_the_same_words_the_one_spelled_as_the_query_wins(access, api):
    write_all(access, {"a": "# Running tests\n", "b": "# Run test\n"})
    assert [found(api, q)[0] for q in ("running tests", "run test")] == ["a", "b"]
