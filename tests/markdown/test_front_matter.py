import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import JsonValue, TypeAdapter

from notestore.markdown.front_matter import MAX_CHARS, MAX_DEPTH, error_in, field_source, fields, parse, split


def note(yaml):
    return f"---\n{yaml}\n---\nbody\n"


@pytest.mark.parametrize(
    "written",
    ["no", "on", "007", "0x1f", "1_000", "12:30", "+49", "2026-09-09", ".nan", ".inf", "1.0e999", "9" * 30],
)
def test_what_only_looks_like_a_value_stays_as_written(written):
    assert fields(note(f"key: {written} # why")) == {"key": written}


def test_plain_values_have_their_json_types_and_keys_are_strings():
    text = note("a: [1, -2.5, true, False, ~, '3', !!str 4]\nb:\n1: &x {null: y}\nc: *x\nd: |\n  text")
    assert json.dumps(fields(text)) == json.dumps(
        {"a": [1, -2.5, True, False, None, "3", "4"], "b": None, "1": {"null": "y"}, "c": {"null": "y"}}
        | {"d": "text\n"}
    )


def test_a_byte_order_mark_and_crlf_make_no_difference():
    assert fields("\ufeff" + note("a: |\n  b\n  c").replace("\n", "\r\n")) == {"a": "b\nc\n"}


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(MAX_DEPTH))
UNREADABLE = {
    "empty": "",
    "unclosed": "a: [",
    "a list": "- a",
    "prose": "just words",
    "a list as key": "[a]: b",
    "two documents": "a: 1\n--- {b: 2}",
    "a cycle": "a: &a [*a]",
    "a null byte": "a: \x00",
    "an escaped surrogate": 'a: "\\ud800"',
    "a surrogate": "a: \ud800",
    "deep": "a: " + "[" * 30_000 + "]" * 30_000,
    "deep through aliases": ALIAS_TOWER,
    "wide through aliases": ALIAS_BOMB,
    "long": "a: " + "b" * MAX_CHARS,
}


@pytest.mark.parametrize("yaml", UNREADABLE.values(), ids=UNREADABLE.keys())
def test_unreadable_front_matter_has_no_fields(yaml):
    assert fields(note(yaml)) == {}


@pytest.mark.parametrize(
    ("block", "body"),
    [
        ("", "a: 1\n"),
        ("", "---\na: 1\n"),
        ("", "\n---\na: 1\n---\n"),
        ("", "---\na: 1\r---\n----\n"),
        ("---\n---\n", "body\n---\n"),
        ("---\na: 1\n---", ""),
        ("\ufeff--- \r\na: [\r\n...\r\n", "\r\nbody"),
    ],
)
def test_split_cuts_after_the_closing_fence(block, body):
    assert split(block + body) == (block, body)


TOKENS = [
    *"[]{},?|>'\"#\\\t\r\x85é1",
    "a: ",
    "\n",
    "\n  ",
    "- ",
    "&x ",
    "*x",
    "!!int ",
    "!!binary ",
    "!%ff ",
    "<<: ",
]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(TOKENS)).map("".join))
def test_any_front_matter_gives_fields_that_survive_json(yaml):
    found = fields(note("key: " + yaml))
    assert json.loads(TypeAdapter(dict[str, JsonValue]).dump_json(found)) == found


SIMPLE = [*"aé1 .-:,[]\"#'", "key: ", "\nkey: ", "\nkey:\n  - ", "\n  - ", "\r\nb: "]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(SIMPLE), max_size=8).map("".join))
def test_the_quick_check_of_a_write_agrees_with_the_parser(yaml):
    assert error_in(note("key: " + yaml)) == parse(note("key: " + yaml)).error


def test_a_fields_lines_are_found_in_front_matter_that_does_not_parse():
    text = note('title: Fwd: hints\n"owner":\n- a\n# why\n  - b\nother:\n  owner: c\nowner: d')
    assert field_source(text, "owner") == ['"owner":', "- a", "  - b", "owner: d"]


def test_front_matter_whose_lines_end_with_cr_alone_says_so():
    text = "---\rstatus: open\r---\rbody\r"
    assert parse(text).error == error_in(text)
    assert "carriage return alone" in error_in(text).cause
