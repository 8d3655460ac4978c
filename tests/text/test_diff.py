import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notestore.errors import TooLarge
from notestore.text.diff import Hunk, hunks, unified_diff
from notestore.text.lines import split_lines
from notestore.text.patch import apply_patch

CELLS = 1_000_000
PIECES = ["a\n", "b\n", "a\r\n", "\n", "\r\n", "é", "è", "\r", "\x00", "\x0c", "\u2028", " ", "```\n"]
LOOKALIKES = ["-- a\n", "++ b\n", "@@ -1 +1 @@\n", "\\ No newline at end of file\n", "diff --git a b\n"]
texts = st.lists(st.sampled_from([*PIECES, *LOOKALIKES, "1\n2\n3\n4\n5\n6\n7\n"]), max_size=14).map("".join)


def diff(old, new, old_file="a.md", new_file="a.md"):
    return unified_diff(old, new, old_file=old_file, new_file=new_file, max_cells=CELLS)


def git_apply(folder, files, patch):
    """The files that real git leaves after applying `patch` to `files`."""
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode())
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": os.devnull}
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=folder, env=env, check=True)
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in folder.rglob("*.md")}


def test_hunks_are_zero_based_and_half_open():
    found = hunks(b"a\nb\nc\nd\ne\nf\n", b"a\nnew\nb\nd\nE\nf\n", max_cells=CELLS)
    assert found == [Hunk(1, 1, 1, 2), Hunk(2, 3, 3, 3), Hunk(4, 5, 4, 5)]


def test_the_budget_counts_only_the_lines_between_the_common_start_and_end():
    same = b"same\n" * 1000
    old, new = same + b"a\nb\n" + same, same + b"c\nd\ne\n" + same
    assert hunks(old, new, max_cells=6) == [Hunk(1000, 1002, 1000, 1003)]
    with pytest.raises(TooLarge) as refusal:
        hunks(old, new, max_cells=5)
    assert refusal.value.details == {"diffTruncated": True}


def test_a_line_of_a_megabyte_is_one_cell():
    assert hunks(b"x" * 2**20 + b"a", b"x" * 2**20 + b"b", max_cells=1) == [Hunk(0, 1, 0, 1)]


def test_a_diff_has_three_lines_of_context():
    assert diff("1\n2\n3\n4\n5\n6", "1\n2\n3\n4\nfive\n6") == (
        "diff --git a/a.md b/a.md\n--- a/a.md\n+++ b/a.md\n"
        "@@ -2,5 +2,5 @@\n 2\n 3\n 4\n-5\n+five\n 6\n\\ No newline at end of file\n"
    )


@pytest.mark.parametrize("text", [None, "", "a\n"])
def test_no_difference_is_an_empty_diff(text):
    assert diff(text, text) == ""


@pytest.mark.parametrize("name", ["notes/a.md", "my notes/a b.md", 'say "hi".md', "北京 é.md", "a b/ b.md"])
@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        (None, "a\n", False),
        (None, "", False),
        ("a", None, False),
        ("", None, False),
        ("", "a", False),
        ("a\n", "", False),
        ("a", "a\n", False),
        ("a\n", "a", False),
        ("a\r\n\x00\r\n", "b\r\n\x00\r\n", False),
        ("a\n", "a\n", True),
        ("", "", True),
        ("a\n", "b\n", True),
    ],
)
def test_git_and_our_patch_both_accept_every_kind_of_diff(tmp_path, name, old, new, moved):
    target = "other place/ü.md" if moved else name
    patch = diff(old, new, name, target)
    assert git_apply(tmp_path, {name: old}, patch) == ({} if new is None else {target: new})
    assert apply_patch(old or "", patch, rebasing=False) == (new or "")


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.tuples(texts, texts), min_size=10, max_size=10))
def test_git_turns_any_old_text_into_the_new_one(tmp_path_factory, pairs):
    old = {f"{n}.md": pair[0] for n, pair in enumerate([*pairs, ("a", "b")])}
    new = {f"{n}.md": pair[1] for n, pair in enumerate([*pairs, ("a", "b")])}
    patch = "".join(diff(old[name], new[name], name, name) for name in old)
    assert git_apply(tmp_path_factory.mktemp("apply"), old, patch) == new


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts, texts, texts, texts)
def test_any_diff_round_trips_exactly(first, other_first, middle, last, other_last):
    old, new = first + middle + last, other_first + middle + other_last
    lines, new_lines = split_lines(old), split_lines(new)
    for hunk in reversed(hunks(old.encode(), new.encode(), max_cells=CELLS)):
        lines[hunk.old_start : hunk.old_end] = new_lines[hunk.new_start : hunk.new_end]
    assert lines == new_lines
    if old != new:
        assert apply_patch(old, diff(old, new), rebasing=False) == new


@given(texts, texts, st.integers(100, 300))
def test_a_short_text_and_a_very_long_one_have_a_diff_that_leads_from_each_to_the_other(short, part, times):
    long = part * times + short[3:] + "new\n" * 10_000 + short
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("notestore.text.diff._MANY_LINES", 100)
        for old, new in ((f"x\n{short}y", long), (long, f"x\n{short}y")):
            lines, wanted = split_lines(old), split_lines(new)
            for each in reversed(hunks(old.encode(), new.encode(), max_cells=10**9)):
                lines[each.old_start : each.old_end] = wanted[each.new_start : each.new_end]
            assert lines == wanted


def test_the_lines_of_a_short_text_are_found_among_very_many():
    new = b"x\n" * 200_000 + b"a\n" + b"\n" * 200_000 + b"b\ny\n"
    assert hunks(b"a\n\nb\n", new, max_cells=10**7) == [
        Hunk(0, 0, 0, 200_000),
        Hunk(2, 2, 200_002, 400_001),
        Hunk(3, 3, 400_002, 400_003),
    ]
