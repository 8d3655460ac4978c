from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notestore.text import alignment, merge
from notestore.text.edit import append
from notestore.text.merge import Clash, Undone


def undo(before, written, current):
    return merge.undo(before, written, current, max_cells=1_000_000)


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
    "part of the block was already put back": ("a|b|c|z", "a|z", "a|b|new|z", "a|b|c|new|z"),
    "a rewrite was undone among other edits": ("a|b|c", "a|x", "q|r|b|c", "q|r|b|c"),
    "paragraphs were appended": ("a", "a||p", "a||p||q", "a||q"),
    "paragraphs were inserted": ("a||z", "a||p||z", "a||q||p||r||z", "a||q||r||z"),
    "the same bullet was added again": ("- x", "- x|- x", "- x|- x|- x", "- x|- x"),
    "one of the same bullets was deleted": ("h|x|x", "h|x|x|x", "H|x|x", "H|x|x"),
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
    "two lines in a row clash": (("a|b", "c|d", "e|f"), "a|b", ("a\nb\n", "c\nd\n", "e\nf\n")),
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
    assert undo(*map(lines, versions)) == Undone(lines(result), [Clash(*clash)])


def test_blocks_too_large_to_weigh_are_paired_from_the_top(monkeypatch):
    monkeypatch.setattr(alignment, "MAX_COMPARISONS", 0)
    undone = undo(lines("a|b|c"), lines("a|x|c"), lines("A|y|C|d"))
    assert undone == Undone(lines("A|b|C|d"), [Clash("b\n", "x\n", "y\n")])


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


repetitive = st.lists(st.sampled_from(["\n", "- x\n", "- y\n", "a\n", "b\n"]), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(repetitive, repetitive, repetitive)
def test_lines_that_others_added_are_lost_only_to_a_reported_conflict(before, written, current):
    undone = undo("".join(before), "".join(written), "".join(current))
    overwritten = "".join(clash.current for clash in undone.conflicts)
    accounted = Counter((undone.text + overwritten).splitlines(keepends=True))
    assert accounted >= Counter(current) - Counter(written)
    assert set(accounted) <= {*before, *current}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(repetitive, repetitive, repetitive, repetitive)
def test_edits_on_either_side_of_an_untouched_passage_never_interfere(old, ours, base, theirs):
    passage = [f"passage {n}\n" for n in range(20)]
    before, written, current, result = (
        "".join([*top, *passage, *bottom])
        for top, bottom in ((old, base), (ours, base), (ours, theirs), (old, theirs))
    )
    assert undo(before, written, current) == Undone(result, [])
