import pytest

from notestore.errors import Busy, Conflict
from notestore.operations.merging_ahead import MergesAhead
from notestore.operations.writing import write
from notestore.text.work_budget import spent


def headings(word):
    """Lines that only the full merge can read."""
    return "".join(f"# {word} {number}\n" for number in range(30_000))


def test_a_rehearsed_merge_costs_nothing_under_the_lock(access):
    merges, texts = MergesAhead(), ("a\nb\n", "A\nb\n", "a\nB\n")
    merges.rehearse(access, lambda _: merges.merge(*texts))
    start = spent()
    assert merges.merge(*texts).text == "A\nB\n"
    assert spent() == start


def test_only_a_short_merge_is_made_after_the_rehearsal(access):
    merges = MergesAhead()
    merges.rehearse(access, lambda _: None)
    assert merges.merge("a\nb\n", "A\nb\n", "a\nB\n").text == "A\nB\n"
    with pytest.raises(Busy):
        merges.merge(*map(headings, "abc"))


def test_a_write_whose_merge_would_hold_the_lock_for_long_is_a_conflict(access):
    write(access, path="long", content=headings("a"), reason="r")
    write(access, path="long", content=headings("b"), base_revision=1, reason="r")
    with pytest.raises(Conflict, match="too many places"):
        write(access, path="long", content=headings("c"), base_revision=1, merge=True, reason="r")
