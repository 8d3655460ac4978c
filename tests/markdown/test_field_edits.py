import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from notestore.errors import InvalidRequest
from notestore.markdown.field_edits import change_fields

MATTER = """\
# about
title:   "Plan"   # short
empty:
tags: # sorted
  - a # first
  # between
  - 'b'
text: |
  one

# last
map:
  k: v
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("values", "removed", "old", "new"),
    [
        ({"title": "New"}, [], '"Plan"', '"New"'),
        ({"title": "Plan"}, [], "", ""),
        ({"empty": "no"}, [], "empty:", 'empty: "no"'),
        ({"tags": ["a", "b", "c d"]}, [], "  - 'b'\n", "  - 'b'\n  - c d\n"),
        ({"tags": ["a"]}, [], "  - 'b'\n", ""),
        ({"text": "a: b\nc"}, [], "|\n  one", '"a: b\\nc"'),
        ({"map": 1.5}, [], "map:\n  k: v", "map: 1.5"),
        (
            {"due": "2026-09-09", "x": [1, {"y": None}]},
            [],
            "v\n",
            'v\ndue: 2026-09-09\nx: [1, {"y": null}]\n',
        ),
        ({}, ["text"], "text: |\n  one\n", ""),
        ({}, ["empty"], "empty:\n", ""),
    ],
)
def test_only_the_named_fields_bytes_change(values, removed, old, new, end):
    before, after = (
        f"\ufeff---\n{each}---\nbody".replace("\n", end) for each in (MATTER, MATTER.replace(old, new))
    )
    assert change_fields(before, values, removed) == after


def test_a_note_without_front_matter_gains_it():
    assert change_fields("\ufeffbody\r\n", {"a": True}, []) == "\ufeff---\r\na: true\r\n---\r\nbody\r\n"


def test_front_matter_with_carriage_returns_alone_does_not_gain_a_second_one():
    with pytest.raises(InvalidRequest, match="carriage return"):
        change_fields("---\ra: 1\r---\r", {"a": 2}, [])


def test_a_field_that_stands_twice_is_removed_twice():
    assert change_fields("---\na: 1\nb: 2\na: 3\n---\n", {}, ["a"]) == "---\nb: 2\n---\n"


@pytest.mark.parametrize(
    ("matter", "value"),
    [("a: 1", float("nan")), ("a: 1", 2**70), ("a: 1", "x" * 70_000), ("a: &x 1\nb: *x", 2), ("{a: 1, b", 2)],
    ids=["not a number", "huge", "long", "anchor", "unreadable"],
)
def test_what_would_not_read_back_is_refused(matter, value):
    with pytest.raises(InvalidRequest):
        change_fields(f"---\n{matter}\n---\n", {"a": value}, [])


TEXTS = (
    st.text(max_size=12)
    | st.text("01:._-+e xoyn#'", max_size=5)
    | st.sampled_from(["No", "~", "---", "=", "<<"])
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**52), 2**52)
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from(["title", "empty", "tags", "text", "map"]) | TEXTS.filter(bool), VALUES)
def test_another_yaml_reader_reads_the_value_that_was_set(name, value):
    text = change_fields(f"---\n{MATTER}---\n", {name: value}, [])
    assert yaml.safe_load(text.removesuffix("---\n")) == yaml.safe_load(MATTER) | {name: value}
