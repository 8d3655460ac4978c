import pytest

from notestore.errors import TooLarge
from notestore.text.blame import Span, blame

CELLS = 1_000_000


def test_each_line_belongs_to_the_version_that_brought_it_in():
    versions = [b"top\na\nB\nc\nd\n", b"a\nB\nc\nd\n", b"a\nB\nc\nd\n", b"gone\na\nb\nc\nd\n"]
    assert blame(versions, max_cells=CELLS) == [Span(1, 1, 0), Span(2, 1, 3), Span(3, 1, 2), Span(4, 2, 3)]


def test_a_line_that_came_back_belongs_to_the_version_that_brought_it_back():
    assert blame([b"a\nb\n", b"a\n", b"a\nb\n"], max_cells=CELLS) == [Span(1, 1, 2), Span(2, 1, 0)]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_an_append_does_not_take_over_the_line_that_it_ends(end):
    versions = [end.join([b"a", b"b", b"c"]), end.join([b"a", b"b"]), b"a"]
    assert blame(versions, max_cells=CELLS) == [Span(1, 1, 2), Span(2, 1, 1), Span(3, 1, 0)]


def test_only_a_line_feed_ends_a_line():
    assert blame(["a\x0cb\rc\u2028d\n".encode(), b"a\x0c"], max_cells=CELLS) == [Span(1, 1, 0)]


def test_older_versions_are_not_read_once_every_line_is_attributed():
    versions = iter([b"new\n", b"old\n", b"unread\n"])
    assert blame(versions, max_cells=CELLS) == [Span(1, 1, 0)]
    assert list(versions) == [b"unread\n"]


@pytest.mark.parametrize("versions", [[], [b"", b"a\n"]])
def test_no_text_has_no_spans(versions):
    assert blame(versions, max_cells=CELLS) == []


def test_a_step_over_the_diff_budget_is_refused():
    with pytest.raises(TooLarge):
        blame([b"a\nb\n", b"c\nd\n"], max_cells=3)
