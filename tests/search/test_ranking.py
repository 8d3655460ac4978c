import pytest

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
    assert found(asker, "usual rare") == ["in/a", "in/b"]


def test_every_term_of_a_long_query_must_match(access, asker):
    words = "alpha bravo charlie delta echo foxtrot golf hotel"
    write_all(access, {"in/all": f"{words} x", "in/too": f"x {words}", "in/most": words})
    assert found(asker, f"{words} x") == ["in/too", "in/all"]


def test_among_too_many_matches_to_score_an_old_note_named_for_the_word_still_wins(access):
    words = " ".join(f"w{number}" for number in range(ranking.SCORED_TERMS))
    write_all(access, {"w1": words})
    for start in range(0, ranking.MOST_SCORES // ranking.SCORED_TERMS, 1000):
        write_all(access, {f"{start}/n{number}": words for number in range(1000)})
    assert search(access, q=words).items[0].path == "w1"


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
    api.write("long", f"{filler * 3000} harbour {filler * 30} the Harbour\nInspection {filler * 3000}")
    (item,) = ok(api.get("/search", q="inspection harbour"))["items"]
    assert "the Harbour Inspection" in item["snippet"]
    assert item["snippet"][0] == item["snippet"][-1] == "…"
    assert len(item["snippet"]) <= 202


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
