import subprocess
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notestore.text.edit import append
from notestore.text.undo import UndoConflict, Undone, undo_edits
from tests.text.histories import History


def undo(before, written, current):
    return undo_edits([before, written, current], {1})


def lines(row):
    """A note from its lines, written in a row with bars between them."""
    return row.replace("|", "\n") + "\n"


CLEAN = {
    "nobody else wrote": ("a", "b", "b", "a"),
    "it is already undone": ("a", "b", "a", "a"),
    "the next line was edited": ("a|b", "A|b", "A|B", "a|B"),
    "both neighbours were edited": ("a|c", "a|b|c", "A|b|C", "A|C"),
    "a line was put inside the block": ("a|z", "a|b|c|z", "a|b|new|c|z", "a|new|z"),
    "a line was put inside a rewrite": ("a|b", "A|B", "A|new|B", "a|new|b"),
    "a line was added where one was deleted": ("a|b|c", "a|c", "a|new|c", "a|b|new|c"),
    "the line was already deleted": ("a|c", "a|b|c", "a|C", "a|C"),
    "part of the block was already deleted": ("a", "a|b|c", "a|c|d", "a|d"),
    "the line was already put back": ("a|b|c", "a|c", "A|b|C", "A|b|C"),
    "paragraphs were appended": ("a", "a||p", "a||p||q", "a||q"),
    "paragraphs were inserted": ("a||z", "a||p||z", "a||q||p||r||z", "a||q||r||z"),
    "the same bullet was added again": ("- x", "- x|- x", "- x|- x|- x", "- x|- x"),
    "the paragraph was already deleted": ("h|a||z", "h|a||p||z", "H|a||z", "H|a||z"),
    "the paragraph was already put back": ("h|a||p||z", "h|a||z", "H|a||p||z", "H|a||p||z"),
    "two code blocks meet": ("a|```|x|```", "a", "a|```|y|```", "a|```|x|```|```|y|```"),
    "two fenced scripts meet": ("a|```sh|ls|```", "a", "a|```sh|pwd|```", "a|```sh|ls|```|```sh|pwd|```"),
    "other characters end no line": ("a\rb|c", "a\x0cb|c", "a\x0cb|c\u2028d", "a\rb|c\u2028d"),
}


@pytest.mark.parametrize("rows", CLEAN.values(), ids=CLEAN.keys())
def test_an_undo_keeps_what_others_did_when(rows):
    *versions, result = map(lines, rows)
    assert undo(*versions) == Undone(result, [])


@pytest.mark.parametrize("start", ["", "a", "a\n", "a\r\n", "a\r\nb", "a\nb", "a\r\nb\nc"])
@pytest.mark.parametrize("first", ["one", "one\n"])
@pytest.mark.parametrize("second", ["two", "two\n"])
def test_undoing_an_append_leaves_the_next_as_if_it_had_come_alone(start, first, second):
    written = append(start, first)
    assert undo(start, written, append(written, second)) == Undone(append(start, second), [])


@pytest.mark.parametrize(
    ("before", "written", "current", "result"),
    [
        ("a\nb", "a\nb\nc\n", "A\nb\nc\n", "A\nb"),
        ("a\nb\n", "a\nb\nc", "A\nb\nc", "A\nb\n"),
        ("a\nb", "A\nb", "A\nb\n", "a\nb\n"),
        ("a\r\nb", "a\r\nB", "a\r\nB\r\nc", "a\r\nb\r\nc"),
        ("a", "a\n", "a\nb\n", "a\nb\n"),
        ("a\nb\r", "a\nb\r\nc", "A\nb\r\nc", "A\nb\r"),
    ],
)
def test_the_final_newline_is_merged_too(before, written, current, result):
    assert undo(before, written, current) == Undone(result, [])


CLASHING = {
    "both edited it": (("a|b|c", "a|x|c", "a|y|c"), "a|b|c", ("b\n", "x\n", "y\n")),
    "it was deleted since": (("a|b|c", "a|x|c", "a|c"), "a|b|c", ("b\n", "x\n", "")),
    "an added line was edited": (("a", "a|x", "a|y|more"), "a|more", ("", "x\n", "y\n")),
    "its neighbours were edited too": (("a|b|c", "a|x|c", "A|y|C"), "A|b|C", ("b\n", "x\n", "y\n")),
    "edited lines were removed": (("a", "a|b 1|c 1", "a|b 2|c 2"), "a", ("", "b 1\nc 1\n", "b 2\nc 2\n")),
    "lines were added around it": (
        ("due: May", "due: June", "owner: Ann|due: June 3|room 4"),
        "owner: Ann|due: May|room 4",
        ("due: May\n", "due: June\n", "due: June 3\n"),
    ),
    "a paragraph was added above it": (
        ("a||due: May||y|z", "a||due: June||y|z", "a||intro||due: June 3||y|Z"),
        "a||intro||due: May||y|Z",
        ("due: May\n", "due: June\n", "due: June 3\n"),
    ),
}


@pytest.mark.parametrize(("versions", "result", "clash"), CLASHING.values(), ids=CLASHING.keys())
def test_only_the_clashing_line_is_overwritten_when(versions, result, clash):
    assert undo(*map(lines, versions)) == Undone(lines(result), [UndoConflict(*clash, later=2)])


WORDS = ["harbour", "inspection", "quickly", "meadow", "fjord", "zeppelin", "gymnast", "bivouac"]
fates = st.sampled_from(["keep", "keep", "edit", "delete"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(fates, fates, st.booleans(), st.booleans()), max_size=len(WORDS)))
def test_an_undo_agrees_with_a_model_that_knows_each_lines_fate(plan):
    # Text cannot tell a deletion beside an insertion from an edit, so each side does only one of the two.
    we_delete, they_delete = (any(row[side] == "delete" for row in plan) for side in (0, 1))
    before = written = current = result = ""
    clashes = []
    for n, (ours, theirs, restores, adds) in enumerate(plan):
        base = f"{WORDS[n]}\n"
        old = {"keep": base, "edit": f"{WORDS[n]}?\n", "delete": ""}[ours]
        now = {"keep": base, "edit": f"{WORDS[n]}!\n", "delete": ""}[theirs]
        restored = f"{n}\n" if restores and not we_delete else ""
        added = f"{n + 1}000\n" if adds and not they_delete else ""
        before, written, current = before + restored + old, written + base, current + added + now
        result += restored + added + (now if ours == "keep" else old)
        if "keep" not in (ours, theirs) and old != now:
            clashes.append(base)
    undone = undo(before, written, current)
    assert undone.text == result
    assert "".join(clash.written for clash in undone.conflicts) == "".join(clashes)


HARD_SEEDS = [8_575, 21_550, 23_874, 42_440, 51_107, 53_582, 80_103, 94_592]
"""Each needs a rule of the merge that the first 1,500 do not."""


def test_no_generated_history_is_undone_wrongly_and_nearly_all_exactly(long):
    verdicts = Counter()
    for seed in range(100_000) if long else [*range(1_500), *HARD_SEEDS]:
        history = History(seed)
        undone = undo_edits(history.versions, history.chosen)
        verdict = history.verdict(undone.text, undone.conflicts)
        assert verdict != "wrong", f"History({seed})"
        verdicts[verdict] += history.apart
    assert verdicts["exact"] >= 0.95 * verdicts.total()


def test_the_oracle_finds_that_a_merge_by_lines_is_silently_wrong(tmp_path):
    def merged_by_git(history):
        (written,) = history.chosen
        for name, index in (("current", -1), ("written", written), ("before", written - 1)):
            (tmp_path / name).write_text(history.versions[index])
        command = ["git", "merge-file", "-p", "current", "written", "before"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return history.verdict(done.stdout, done.returncode)

    assert "wrong" in (merged_by_git(each) for each in map(History, range(2_000)) if len(each.chosen) == 1)


def test_many_stretches_are_taken_out_at_once():
    entries = [f"- {'run' if number % 2 else 'person'} {number}\n" for number in range(1, 201)]
    versions = list(accumulate(entries, initial="# Log\n\n"))
    undone = undo_edits(versions, set(range(1, 201, 2)))
    assert undone == Undone("# Log\n\n" + "".join(entries[1::2]), [])


def test_a_conflict_names_the_later_edit_that_caused_it():
    versions = ["due May|b|c", "due June|b|c", "due June|B|c", "due July|B|c", "due July|B|C"]
    (conflict,) = undo_edits([lines(each) for each in versions], {1}).conflicts
    assert conflict == UndoConflict("due May\n", "due June\n", "due July\n", later=3)


def test_a_conflict_does_not_name_who_edited_other_words_of_its_line_afterwards():
    said = [("Monday", "coat"), ("Tuesday", "coat"), ("Friday", "coat"), ("Friday", "hat")]
    versions = [f"We leave on {day} morning. Bring a {thing}.\n" for day, thing in said]
    (conflict,) = undo_edits(versions, {1}).conflicts
    assert conflict.later == 2
