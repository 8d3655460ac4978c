import pytest

from notestore.text.lines import Lines, close_last_lines, split_lines


@pytest.mark.parametrize(
    "lines", [[], ["\n"], ["a"], ["a\r\n", "\n", "b"], ["a\x0cb\u2028c\rd\x85e\n", "f\r"]]
)
def test_only_a_line_feed_ends_a_line(lines):
    assert split_lines("".join(lines)) == lines


@pytest.mark.parametrize("last", ["", "open"])
@pytest.mark.parametrize("width", [0, 1, 1022, 1023, 1024, 1025, 5000])
def test_lines_are_found_by_number_across_blocks(width, last):
    split = split_lines(("x" * width + "\n\n") * 2 + "\n" * 3000 + last)
    lines = Lines("".join(split))
    assert [lines.cut(number, number + 1) for number in range(lines.count + 1)] == [*split, ""]


@pytest.mark.parametrize(
    ("versions", "closed"),
    [
        ([b"", b"a"], [b"", b"a\n"]),
        ([b"a", b"a\r\nb"], [b"a\r\n", b"a\r\nb\r\n"]),
        ([b"a\r", b"a\r\nb"], [b"a\r\n", b"a\r\nb\r\n"]),
        ([b"a\nz", b"a\r\nz"], [b"a\nz\n", b"a\r\nz\n"]),
    ],
)
def test_an_open_last_line_gets_the_end_it_has_in_other_versions(versions, closed):
    assert close_last_lines(*versions) == closed
