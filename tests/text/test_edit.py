import pytest

from notestore.text.edit import MAX_MATCHES, AnchorMismatch, append, replace_once


@pytest.mark.parametrize(
    ("text", "expect", "replace", "result"),
    [
        ("a\r\nb\nc\r\n", "b", "x", "a\r\nx\nc\r\n"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
        ("one\r\ntwo\r\n", "one\ntwo", "1\n2\n3", "1\r\n2\r\n3\r\n"),
        ("one\r\ntwo", "two", "2\n3", "one\r\n2\r\n3"),
        ("one\r\ntwo\r\n", "\ntwo", "", "one\r\n"),
        ("one\r\ntwo\r\n", "one\n", "", "two\r\n"),
        ("one\ntwo\n", "one\r\ntwo", "1\r\n2", "1\n2\n"),
        ("a\r\r\nb\rc\r\n", "c", "x", "a\r\r\nb\rx\r\n"),
        ("a", "a", "b\r\nc\n", "b\r\nc\n"),
    ],
)
def test_a_replacement_takes_the_notes_line_ends_and_changes_nothing_else(text, expect, replace, result):
    assert replace_once(text, expect, replace) == result


def test_an_anchor_that_spells_out_carriage_returns_can_remove_them():
    assert replace_once("a\r\nb\r\n", "a\r\n", "a\n") == "a\nb\r\n"


@pytest.mark.parametrize(
    ("text", "expect", "matches"),
    [("a", "b", 0), ("a a", "a", 2), ("aaa", "aa", 2), ("a\nb a\r\nb", "a\nb", 2), ("ab", "", 3)],
)
def test_an_anchor_must_stand_exactly_once(text, expect, matches):
    with pytest.raises(AnchorMismatch) as refusal:
        replace_once(text, expect, "x")
    assert refusal.value.matches == matches


def test_counting_matches_stops_at_a_cap():
    with pytest.raises(AnchorMismatch) as refusal:
        replace_once("a" * 100_000, "a" * 50_000, "x")
    assert refusal.value.message == f"The expected text stands in the note at least {MAX_MATCHES} times."


@pytest.mark.parametrize(
    ("text", "addition", "result"),
    [
        ("", "b", "b"),
        ("a", "", "a"),
        ("a", "b", "a\nb"),
        ("a\n", "b\r\n", "a\nb\n"),
        ("a\r\nb", "c\nd", "a\r\nb\r\nc\r\nd"),
        ("a", "b\r\n", "a\r\nb\r\n"),
    ],
)
def test_an_append_starts_on_a_new_line_in_the_notes_line_ends(text, addition, result):
    assert append(text, addition) == result
