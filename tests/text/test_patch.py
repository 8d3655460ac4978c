import pytest

from notestore.errors import InvalidPatch
from notestore.text.edit import AnchorMismatch
from notestore.text.patch import apply_patch
from notestore.text.work_budget import budget

MARKER = "\\ No newline at end of file\n"
FILE = "--- a/a.md\n+++ b/a.md\n"


@pytest.mark.parametrize("rebasing", [False, True])
@pytest.mark.parametrize(
    "patch",
    [
        FILE + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n",
        "@@ -1,1 +1,1 @@\n a\n-b\n+B\n c\n",
        "@@ -1,9 +1,7 @@\n a\n-b\n+B\n",
        "@@ -40,2 +40,2 @@ heading\n a\n-b\n+B\n",
        "@@\n-b\n+B",
        "@@ ... @@\n-b\n+B\n\n\n",
        "@@\n-b\n+B\n c\n\n d\n",
        "```diff\n@@\n-b\n+B\n```\n",
        "@@ -2 +2 @@\r\n-b\r\n+B\r\n",
        "@@\n d\n@@\n-b\n+B\n",
    ],
)
def test_a_patch_is_applied_as_its_lines_plainly_say(patch, rebasing):
    assert apply_patch("a\nb\nc\n\nd\n", patch, rebasing=rebasing) == "a\nB\nc\n\nd\n"


def test_lines_beyond_a_hunks_counts_are_not_dropped():
    assert apply_patch("a\nb\n", "@@ -1 +1 @@\n-a\n+A\n-b\n+B\n+C\n", rebasing=False) == "A\nB\nC\n"


def test_hunks_may_be_out_of_order_and_share_context():
    assert apply_patch("a\nb\nc\n", "@@\n b\n-c\n+C\n@@\n-a\n+A\n b\n", rebasing=False) == "A\nb\nC\n"


def test_a_stripped_context_line_counts_where_the_header_counts_it():
    assert apply_patch("a\nb\na\n\n", "@@ -1,2 +1,2 @@\n-a\n+A\n\n", rebasing=True) == "a\nb\nA\n\n"


def test_changed_lines_may_look_like_file_headers():
    patch = "@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +3 @@\n-c\n+C\n"
    assert apply_patch("-- a\nb\nc\n", patch, rebasing=False) == "++ b\nb\nC\n"


@pytest.mark.parametrize(
    "patch",
    [
        "",
        "Please change a to b.",
        "- a\n+ b\n",
        FILE,
        "@@\n",
        "@@\n a\n",
        "@@\n-a\n+a\n",
        "@@\n-a\n+A\nand then tidy the rest\n",
        "-b\n+B\n@@\n-a\n+A\n",
        "@@\n-a\n+A\n@@\n-a\n+other\n",
        "@@\n a\n+new\n@@\n a\n+new\n",
        f"@@\n{MARKER}-a\n",
        f"@@\n{MARKER}",
        f"@@\n-a\n+A\n{MARKER}+more\n",
        f"{FILE}@@ -1 +1 @@\n-a\n+A\n--- a/b.md\n+++ b/b.md\n@@ -2 +2 @@\n-b\n+B\n",
        f"{FILE}@@ -1 +1 @@\n-a\n+A\ndiff --git a/b.md b/c.md\nrename from b.md\nrename to c.md\n",
        "diff --git a/a b/a\nnew file mode 100644\nBinary files /dev/null and b/a differ\n",
    ],
)
def test_a_malformed_patch_is_refused(patch):
    with pytest.raises(InvalidPatch):
        apply_patch("a\nb\n", patch, rebasing=False)


@pytest.mark.parametrize(
    ("patch", "matches"),
    [
        ("@@ -1 +1 @@\n-z\n+Z\n", 0),
        ("@@ -2 +2 @@\n-b\n+B\n@@\n-z\n+Z\n", 0),
        ("@@\n-a\n+A\n", 2),
        ("@@ -2 +2 @@\n-a\n+A\n", 2),
        ("@@\n+where\n", 0),
        ("@@ -9,0 +10 @@\n+where\n", 0),
        ("--- /dev/null\n+++ b/a.md\n@@ -0,0 +1 @@\n+new\n", 0),
        ("--- a/a.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", 0),
        (f"@@ -3 +3 @@\n-a\n{MARKER}+a\n", 0),
    ],
)
def test_a_patch_that_does_not_fit_in_one_place_is_a_mismatch(patch, matches):
    with pytest.raises(AnchorMismatch) as refusal:
        apply_patch("a\nb\na\n", patch, rebasing=False)
    assert refusal.value.matches == matches


@pytest.mark.parametrize(
    ("patch", "result"), [("@@ -3 +3 @@\n-a\n+A\n", "a\nb\nA\n"), ("@@ -1,0 +2 @@\n+x\n", "a\nx\nb\na\n")]
)
def test_line_numbers_settle_a_place_except_when_rebasing(patch, result):
    assert apply_patch("a\nb\na\n", patch, rebasing=False) == result
    with pytest.raises(AnchorMismatch):
        apply_patch("a\nb\na\n", patch, rebasing=True)


@pytest.mark.parametrize(
    ("text", "patch", "result"),
    [
        ("a\r\nb\r\n", "@@\n a\n-b\n+B\n+C\n", "a\r\nB\r\nC\r\n"),
        ("a\r\nb\r\n", "@@ -1,0 +2 @@\n+x\n", "a\r\nx\r\nb\r\n"),
        ("a\r\nb\nc\r\n", "@@\n a\n-b\n+B\n c\n", "a\r\nB\nc\r\n"),
        ("a\r\nb", f"@@\n-b\n{MARKER}+B\n+C\n{MARKER}", "a\r\nB\r\nC"),
        ("a\nb", "@@\n-b\n+B\n", "a\nB"),
        ("a\nb", "@@\n b\n+c\n", "a\nb\nc"),
        ("a\x0cb\rc\u2028d\n", "@@\n-a\x0cb\rc\u2028d\n+\re\n", "\re\n"),
    ],
)
def test_a_patch_takes_the_notes_line_ends(text, patch, result):
    assert apply_patch(text, patch, rebasing=False) == result


def test_a_patch_of_the_last_line_is_rebased_over_an_append():
    assert (
        apply_patch("a\nb\nc", f"@@ -1,2 +1,2 @@\n a\n-b\n{MARKER}+B\n{MARKER}", rebasing=True) == "a\nB\nc"
    )


def test_a_long_hunk_is_found_among_repeated_lines():
    same = "x\n" * 20_000
    patch = "@@\n" + " y\n" * 20 + " x\n" * 10_000 + "+new\n"
    result = apply_patch(same + "y\n" * 30 + same, patch, rebasing=True)
    assert result == same + "y\n" * 30 + "x\n" * 10_000 + "new\n" + "x\n" * 10_000


def test_many_hunks_do_not_each_scan_the_note():
    text = "".join(f"{n}\nx\n" for n in range(1000)) + "x\n" * 50_000
    patch = "".join(f"@@\n {n}\n-x\n+y\n" for n in range(1000))
    with budget(150_000):
        assert apply_patch(text, patch, rebasing=True) == text.replace("x", "y", 1000)


@pytest.mark.parametrize("hunks", [1, 20])
def test_a_scan_and_an_index_find_the_same_place(hunks):
    text = "".join(f"{n}\r\nx\r\n" for n in range(20)) + "y\r\n" * 20 + "x"
    patch = "".join(f"@@\n {n}\n+new\n" for n in range(1, hunks)) + "@@\n y\n-x\n+z\n"
    patched = apply_patch(text, patch, rebasing=True)
    assert (patched.replace("new\r\n", ""), patched.count("new")) == (text[:-1] + "z", hunks - 1)
