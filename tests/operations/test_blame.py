"""Who wrote each line."""

import random

import pytest

from notestore.operations.history import history
from notestore.text.work_budget import spent
from tests.support import ok, refused


def blamed(api, field="seq", **query):
    spans = api.history("n", view="blame", **query)["spans"]
    return [span[field] for span in spans for _ in range(span["lines"])]


def write_all(api, *texts):
    for base, text in enumerate(texts):
        api.write("n", text, base)


def test_each_line_belongs_to_the_revision_that_brought_it_in(api):
    write_all(api, "gone\na\nb\nc\nd\n", "a\nB\nc\nd\n", "top\na\nB\nc\nd\n")
    assert (blamed(api), blamed(api, seq=1)) == ([3, 1, 2, 1, 1], [1] * 5)


def test_a_line_that_was_typed_again_belongs_to_whoever_did_that(api):
    write_all(api, "a\nb\n", "a\n", "a\nb\n")
    assert blamed(api) == [1, 3]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_append_does_not_take_over_the_line_that_it_ends(api, end):
    write_all(api, "a", end.join("ab"), end.join("abc"))
    assert blamed(api) == [1, 2, 3]


def test_only_a_line_feed_ends_a_line_and_no_text_has_no_lines(api):
    write_all(api, "", "a\x0cb\rc\u2028d\n")
    assert (blamed(api, seq=1), blamed(api)) == ([], [2])


@pytest.mark.settings(max_diff_cells=3)
def test_a_step_over_the_diff_budget_is_refused(api):
    write_all(api, "a\nb\n", "c\nd\n")
    refused(api.get("/history", path="n", view="blame"), 413, "too_large")


@pytest.mark.parametrize("damage", ["", "junk\n", "three\ntwo\none\n", None], ids=str)
@pytest.mark.parametrize("way", ["undo", "restore", "go back"])
def test_lines_that_are_brought_back_belong_to_their_writers(api, clock, damage, way):
    api.with_key("first").write("n", "one\n")
    api.with_key("second").edit("n", append="two\n")
    api.with_key("third").edit("n", append="three\n")
    then = clock.mark()
    api.remove("n", 3, run="job") if damage is None else api.write("n", damage, 3, run="job")
    if way == "restore":
        api.restore("n", 3, 4)
    else:
        api.rollback(**{"run": "job"} if way == "undo" else {"at": then})
    assert blamed(api, "label") == ["first", "second", "third"]


@pytest.mark.parametrize("seed", range(5))
def test_after_an_undo_among_others_edits_every_line_names_its_writer(api, seed):
    chance, rows = random.Random(seed), [f"row{n} 1\n" for n in range(8)]
    api.write("n", "".join(rows))
    for seq in range(2, 24):
        # The run only removes lines and the others only add them, and each line ends in its revision.
        by_the_run = chance.random() < 0.4 and len(rows) > 2
        if by_the_run:
            del rows[chance.randrange(len(rows))]
        else:
            rows.insert(chance.randrange(len(rows) + 1), f"new{seq} {seq}\n")
        api.write("n", "".join(rows), seq - 1, run="job" if by_the_run else None)
    undo = api.rollback(run="job", onConflict="overwrite")
    assert blamed(api) == [int(line.split()[1]) for line in api.text("n").splitlines()]
    api.rollback(changeId=undo["changeId"])
    assert blamed(api) == [int(line.split()[1]) for line in rows]


def test_lines_whose_origin_retention_removed_are_marked_even_if_they_were_asked_for_before(
    api, clock, run_jobs
):
    write_all(api, "a\n", "a\nb\n")
    clock.advance(days=40)
    api.edit("n", append="c\n")
    assert (blamed(api), blamed(api, "thinned")) == ([1, 2, 3], [False] * 3)
    ok(api.patch("/settings", {"retentionDays": 30}))
    run_jobs()
    assert (blamed(api), blamed(api, "thinned")) == ([2, 2, 3], [True, True, False])


def test_a_folder_key_is_not_given_what_a_master_asked_for(api):
    api.write("out/n", "a\n", reason="hidden")
    api.move("out/n", "in/n", 1)
    assert api.history("in/n", view="blame")["spans"][0]["seq"] == 1
    assert api.with_key("limited", folder="in").history("in/n", view="blame")["spans"][0]["seq"] == 2


def test_blame_after_one_more_edit_does_a_tenth_of_the_work(api, access):
    def work():
        before = spent()
        history(access, path="n", view="blame")
        return spent() - before

    api.write("n", "start\n")
    for number in range(60):
        api.edit("n", append=f"line {number}\n")
    first = work()
    api.edit("n", append="last\n")
    assert work() < first / 10
    assert blamed(api) == list(range(1, 63))
