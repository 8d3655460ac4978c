"""A note's revisions, diffs and blame."""

import pytest

from tests.support import git, refused


def seqs(page):
    return [row["seq"] for row in page["revisions"]]


def test_history_follows_a_note_through_moves_and_deletes(api, repository):
    note = api.write("a", "x", reason="made")
    api.write("a", "y", 1)
    api.move("a", "b", 2)
    last = api.remove("b", 3, reason="gone")
    page = api.history("b")
    assert page == api.history(id=note["id"])
    assert (page["path"], page["id"], page["thinned"], page["cursor"]) == ("b", note["id"], False, None)
    steps = [(row["op"], row["path"]) for row in page["revisions"]]
    assert steps == [("delete", "b"), ("move", "b"), ("update", "a"), ("add", "a")]
    assert page["revisions"][0] == {
        "seq": 4,
        "op": "delete",
        "path": "b",
        "label": "master",
        "prefix": api.prefix,
        "at": api.activity()[0]["createdAt"],
        "reason": "gone",
        "tombstone": True,
        "changeId": last["changeId"],
        "commit": git(repository, "rev-parse", "main").strip(),
    }
    successor = api.write("b", "z")
    assert (api.history("b")["id"], seqs(api.history("b"))) == (successor["id"], [5])


def test_the_cursor_is_the_oldest_seq_of_the_page(api):
    for base in range(25):
        api.write("n", "x", base)
    page = api.history("n")
    assert (seqs(page), page["cursor"]) == (list(range(25, 5, -1)), "v1.Ng")
    for cursor in ("v1.Ng", "v1.Ng=="):
        rest = api.history("n", cursor=cursor, limit=5)
        assert (seqs(rest), rest["cursor"]) == ([5, 4, 3, 2, 1], None)
    assert len(seqs(api.history("n", limit=50))) == 25


def test_times_never_decrease_when_the_clock_does(api, clock):
    api.write("n", "x")
    clock.advance(days=-1)
    api.write("n", "y", 1)
    newer, older = api.history("n")["revisions"]
    assert newer["at"] >= older["at"]


def test_bad_questions_are_refused(api):
    note = api.write("n", "x")
    for query in [
        *({"limit": limit} for limit in (0, 51, -1, "", "1.5", "many")),
        *({"cursor": cursor} for cursor in ("6", "v2.Ng", "v1.", "v1.LTE", "v1.N")),
        {"view": "story"},
        {"id": note["id"]},
        {"view": "diff", "seq": 0},
    ]:
        refused(api.get("/history", path="n", **query), 400, "invalid_request")
    refused(api.get("/history"), 400, "invalid_request")
    for query in ({"path": "m"}, {"id": "nt_none"}, {"path": "n", "view": "revision", "seq": 2}):
        refused(api.get("/history", **query), 404, "not_found")


def test_an_old_revision_is_read_in_parts(api):
    note = api.write("n", "abcdef")
    api.remove("n", 1)
    common = {"path": "n", "id": note["id"]}
    part = {"seq": 1, "content": "bc", "tombstone": False, "truncated": True, "nextOffset": 3}
    assert api.history("n", view="revision", seq=1, offset=1, maxChars=2) == common | part
    assert api.history("n", view="revision", seq=2)["tombstone"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a", "a\n"),
        ("", "a\n"),
        ("a\x00b\nc\n", "a\x00B\nc\n"),
        ("a\r\nb\r\n", "a\nb\r\nc"),
        ("a\x0cb\u2028c\rd\ne\n", "a\x0cb\u2028C\rd\ne\n"),
        ("-- a\n++ b\n@@\n", "--- x\n+++ y\n@@\n"),
        ("a" * 1_000_000, "a" * 999_999 + "b"),
    ],
    ids=["final newline", "empty", "nul", "line ends", "other breaks", "marks", "one long line"],
)
def test_a_diff_applies_exactly_both_ways_by_git_and_as_a_patch(api, tmp_path, old, new):
    api.write("a b/é", old)
    api.write("a b/é", new, 1)
    file = tmp_path / "a b" / "é.md"
    file.parent.mkdir()
    file.write_bytes(new.encode())
    for base, query, result in ((2, {"fromSeq": 2, "seq": 1}, old), (3, {"seq": 2}, new)):
        diff = api.history("a b/é", view="diff", **query)["diff"]
        git(tmp_path, "apply", stdin=diff.encode())
        api.edit("a b/é", base, patch=diff)
        assert file.read_bytes().decode() == api.text("a b/é") == result


def test_the_diffs_of_a_whole_life_replay_in_git(api, tmp_path):
    api.write("a", "one\n")
    api.move("a", "b", 1)
    api.write("b", "two\n", 2)
    api.remove("b", 3)
    for seq, files in enumerate([{"a.md": "one\n"}, {"b.md": "one\n"}, {"b.md": "two\n"}, {}], 1):
        git(tmp_path, "apply", stdin=api.history("b", view="diff", seq=seq)["diff"].encode())
        assert {file.name: file.read_text() for file in tmp_path.glob("*.md")} == files
    head = api.history("b", view="diff")
    assert (head["fromSeq"], head["seq"]) == (3, 4)


def test_a_diff_over_the_budget_is_refused_unless_the_texts_share_their_ends(api):
    lines = [f"{number}\n" for number in range(20_001)]
    api.write("n", "".join(lines))
    api.write("n", "".join([*lines[:9], "changed\n", *lines[10:]]), 1)
    api.write("n", "".join(reversed(lines)), 2)
    assert "-9\n+changed\n" in api.history("n", view="diff", seq=2)["diff"]
    assert refused(api.get("/history", path="n", view="diff"), 413, "too_large")["details"]["diffTruncated"]
    assert api.activity()[0]["fields"] == ["body"]


def test_blame_names_the_revision_that_brought_each_line(api):
    scribe = api.with_key("scribe")
    api.write("a", "one\x0c\u2028\rstill one\ntwo\nthree", reason="made")
    scribe.edit("a", 1, expect="two", replace="2\n2b", reason="split")
    api.move("a", "b", 2)
    scribe.edit("b", append="four", reason="added")
    api.remove("b", 4)
    api.restore("b", 4, 5)
    spans = api.history("b", view="blame")["spans"]
    assert [(each["start"], each["lines"], each["seq"], each["label"], each["reason"]) for each in spans] == [
        (1, 1, 1, "master", "made"),
        (2, 2, 2, "scribe", "split"),
        (4, 1, 1, "master", "made"),
        (5, 1, 4, "scribe", "added"),
    ]
    assert [(each["lines"], each["seq"]) for each in api.history("b", view="blame", seq=1)["spans"]] == [
        (3, 1)
    ]
