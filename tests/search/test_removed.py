import random

from notestore.operations.search import search
from notestore.operations.writing import write
from tests.support import ok

BEFORE = "# Lake\n\n## Buildings\n\nThe **boathouse** needs paint.\n\nThe jetty is sound.\n"
AFTER = "# Lake\n\n## Buildings\n\nThe jetty is sound.\n"


def removed(api, q, **query):
    return ok(api.get("/search", q=q, removed=True, **query))["items"]


def places(api, q, **query):
    return [(item["path"], item["revision"]) for item in removed(api, q, **query)]


def test_a_removed_line_is_found_with_the_change_whose_undo_brings_it_back(api):
    note = api.write("lake", BEFORE)
    api.write("lake", BEFORE + "\nMore.\n", 1)
    tidy = api.with_key("agent").write("lake", AFTER + "\nMore.\n", 2, reason="tidy")
    at = api.read("lake")["at"]
    api.write("lake", AFTER + "\nMore.\nLater.\n", 3)
    (item,) = removed(api, "The notes used to say something about the boathouses")
    assert item == {
        "path": "lake",
        "id": note["id"],
        "revision": 2,
        "snippet": "The boathouse needs paint.",
        "section": "Lake > Buildings",
        "complete": False,
        "removedBy": {"changeId": tidy["changeId"], "label": "agent", "at": at, "reason": "tidy"},
    }
    assert removed(api, "jetty") == []
    api.rollback(changeId=item["removedBy"]["changeId"])
    assert "boathouse" in api.text("lake")
    assert removed(api, "boathouse") == []


def test_a_deleted_note_is_found_and_a_renamed_one_under_its_new_path(api):
    api.write("gone", BEFORE)
    api.remove("gone", 1)
    api.write("old", BEFORE)
    api.write("old", AFTER, 1)
    api.move("old", "new", 2)
    assert sorted(places(api, "boathouse")) == [("gone", 1), ("new", 1)]
    assert places(api, "jetty") == [("gone", 1)]


def test_lines_that_were_only_moved_indented_or_given_other_ends_are_not_removed(api):
    api.write("a", "one\ntwo\nthree")
    api.write("a", "\ufeffthree\r\n  two\r\none\r\n", 1)
    assert removed(api, "one two three") == []


def test_the_change_that_lost_a_word_comes_before_those_that_reworded_its_line(api):
    texts = ["boathouse", "the old boathouse by the lake shore", "nothing"]
    for base, text in enumerate(texts):
        api.write("a", text, base or None)
    assert places(api, "boathouse") == [("a", 2), ("a", 1)]


def test_phrases_all_words_pages_and_tags_apply_to_removed_text(api):
    for path, text in {"a": "red boat", "b": "boat red", "c": "boat"}.items():
        api.write(path, text)
        api.write(path, f"#{path}-tag", 1)
    assert places(api, '"red boat"') == [("a", 1)]
    assert sorted(places(api, "red boats", match="all")) == [("a", 1), ("b", 1)]
    assert places(api, "boat", tag="b-tag") == [("b", 1)]
    assert ok(api.get("/search", q="boat", removed=True, limit=2))["more"]
    assert places(api, "boat", offset=2) == places(api, "boat")[2:] != []


def test_a_folder_key_finds_only_what_it_can_read_in_history(api):
    for path in ("in/stays", "in/leaves", "out/arrives", "out/stays"):
        api.write(path, BEFORE)
        api.write(path, AFTER, 1)
    api.move("in/leaves", "out/left", 2)
    api.move("out/arrives", "in/arrived", 2)
    assert places(api.with_key("reader", role="read", folder="in"), "boathouse") == [("in/stays", 1)]


def test_text_that_retention_has_removed_is_not_found(api, clock, run_jobs, data):
    api.write("a", "zebra\nboathouse\n")
    api.write("a", "boathouse\n", 1)
    api.write("a", "jetty\n", 2)
    assert places(api, "zebra") == [("a", 1)]
    clock.advance(days=10)
    api.write("a", "quay\n", 3)
    ok(api.patch("/settings", {"retentionDays": 5}))
    run_jobs()
    assert not any(b"zebra" in file.read_bytes() for file in (data / "index").iterdir())
    assert places(api, "zebra boathouse jetty") == [("a", 3)]


def test_where_the_revision_that_took_text_out_is_thinned_no_change_is_named(api, store, clock, run_jobs):
    with store.control.transaction():
        store.workspaces.save(store.workspaces.named("default")._replace(plan="free"))
    api.write("a", "boathouse\n")
    clock.advance(days=1)
    api.write("a", "jetty\n", 1)
    api.write("a", "quay\n", 2)
    clock.advance(days=40)
    api.write("b", "still in use")
    run_jobs()
    assert [(item["revision"], item["removedBy"]) for item in removed(api, "boathouse jetty")] == [(1, None)]


def test_redacted_text_is_not_found_among_the_removed(api, data):
    api.write("keys", "token zebra9secret\n")
    api.write("keys", "none\n", 1)
    assert places(api, "zebra9secret") == [("keys", 1)]
    ok(api.post("/redact", {"text": "zebra9secret", "reason": "test"}))
    assert not any(b"zebra9secret" in file.read_bytes() for file in (data / "index").iterdir())
    assert (places(api, "zebra9secret"), places(api, "token")) == ([], [("keys", 1)])


def test_the_index_grows_with_what_changed_and_not_with_the_size_of_the_note(access, data):
    chance = random.Random(1)
    sentences = [f"{chance.random()} {chance.random()}." for _ in range(2000)]
    for base in range(30):
        sentences[base * 50] = "edited."
        write(access, path="a", content=" ".join(sentences), base_revision=base or None, reason="test")
    assert search(access, q="edited", removed=True).items == []
    assert (data / "index" / "default.removed.sqlite").stat().st_size < len(" ".join(sentences))


def test_the_words_of_asking_do_not_outrank_what_is_asked_about(api):
    for path, text in (("venue", "Meet at the boathouse."), ("style", "Notes used to say something else.")):
        api.write(path, f"{text}\n")
        api.write(path, "Gone.\n", 1)
    asked = "The notes used to say something about the boathouse"
    assert [each["path"] for each in ok(api.get("/search", q=asked, removed=True))["items"]] == ["venue"]
    assert [each["path"] for each in ok(api.get("/search", q="say", removed=True))["items"]] == ["style"]
