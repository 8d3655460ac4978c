import pytest

from notestore.markdown.comments import without_comments


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a %%x%% b %%y%%", "a  b "),
        ("a\n\n%%\nx\n\n# y\n```\n%% z\n```\n%%\nb", "a\n\n\nb"),
        ("a %%x\n\ny%% b", "a  b"),
        ("a\n%% x\n\ny", "a\n"),
        ("- a %%x%%\n\n| b %%y%% |\n|-|\n\n> # c %%z%%", "- a \n\n| b  |\n|-|\n\n> # c "),
        ("100%% sure\n\nb %%x%%", "100%% sure\n\nb "),
        ("a %%it`s%% `b`", "a  `b`"),
        ("a %%it`s%% b %%x%% `c`", "a  b  `c`"),
        ("`%%` a %%x%%", "`%%` a "),
        ("a <!-- x --> b\n\n<!--\ny\n\nz", "a <!-- --> b\n\n<!-- -->"),
        ("a <!-- %% --> b %%x%%", "a <!-- --> b "),
    ],
)
def test_comments_are_taken_out(written, shown, line_end):
    assert without_comments(written.replace("\n", line_end)) == shown.replace("\n", line_end)


@pytest.mark.parametrize(
    "text",
    [
        "`%%a%%` and ``<!-- ` -->``",
        "```mermaid\n%% a\n%% b\n```\n\n    %%c%%",
        "---\nformat: a %%b%%\n---\ntext",
        "100%% sure",
        r"\%%a and \<!-- b -->",
        "a <!-- b\n\nc --> d",
    ],
)
def test_what_only_looks_like_a_comment_stays(text):
    assert without_comments(text) == text
