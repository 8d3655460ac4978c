"""Choosing and sorting notes by their tags and front matter fields."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from notestore.errors import InvalidRequest
from notestore.markdown.note import ParsedNote, tag_key
from notestore.sqlite import Connection

STATEMENTS = """
-- A note with the tag a/b also has a row for a.
CREATE TABLE tags (tag TEXT, entry INTEGER, PRIMARY KEY (tag, entry)) WITHOUT ROWID;
-- A row for each value of a field that is set: a number, text without case, or for a mapping an empty blob.
-- SQLite sorts them in that order.
CREATE TABLE fields (name TEXT, value, entry INTEGER, PRIMARY KEY (name, value, entry)) WITHOUT ROWID;
"""

Value = float | str | bytes

_CONDITION = re.compile(r"([^=!<>]*)(?:(!=|<=|>=|=|<|>)(.*))?", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,20})?")
_JOINED = re.compile(r"&&|\|\||(?:[,;&]|\s(?:and|or)\s)\s*[\w-]+\s*(?:[<>=]|!=)", re.IGNORECASE)
_WRONG_SIGN = re.compile(r"[~^*$:]$|^[^:]*: |\s(?:is|in|like|contains|eq|ne|lt|gt)\s", re.IGNORECASE)
_TAG_LEVELS = 32
_WHERE_HINT = (
    "Write a field, one of = != < <= > >= and a value, as in status=open, or a field alone for any that is"
    " set. Give each condition separately; all must hold."
)


class Sql(NamedTuple):
    text: str
    values: tuple[Value, ...] = ()


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def parse_filters(tags: Sequence[str], where: Sequence[str]) -> list[Sql]:
    """For each, a query for the entries of the notes that pass."""
    return [*map(_tagged, tags), *map(_condition, where)]


def field_of(condition: str) -> str:
    return name_key(re.split("[=!<>]", condition)[0])


def _tagged(tag: str) -> Sql:
    if not (key := tag_key(tag)) or "," in key:
        hint = "Give each tag separately, such as db or project/harbour; all must hold."
        raise InvalidRequest(f"{tag[:80]!r} is not one tag.", hint=hint)
    return Sql("SELECT entry FROM tags WHERE tag = ?", (key,))


def _condition(condition: str) -> Sql:
    def refusal(cause: str) -> InvalidRequest:
        return InvalidRequest(f"The condition {condition[:80]!r} {cause}.", hint=_WHERE_HINT)

    if not (found := _CONDITION.fullmatch(condition)):
        raise refusal("has a ! that is not part of !=")
    name, operator, written = name_key(found[1]), found[2], (found[3] or "").strip()
    if not name:
        raise refusal("names no field")
    if _WRONG_SIGN.search(name) or written[:1] in ("=", "<", ">", "~"):
        raise refusal("has an unknown operator")
    rows = "SELECT entry FROM fields WHERE name = ?"
    if not operator:
        if ":" in name:
            raise refusal("has a colon where an operator belongs")
        return Sql(rows, (name,))
    if (
        len(written) > 1
        and written[0] == written[-1]
        and written[0] in "\"'"
        and written[0] not in written[1:-1]
    ):
        written = written[1:-1]
    elif _JOINED.search(written):
        raise refusal("holds more than one condition; if that is all one value, put it in quotes")
    if not written:
        raise refusal(f"has no value after {operator}")
    value = _scalar(written)
    if operator in ("=", "!="):
        return Sql(f"{rows} AND value {operator} ?", (name, value))
    # Numbers sort before '' and mappings after all text, so each half is a range of the primary key.
    numbers = f"value {operator} ?" if isinstance(value, float) else f"CAST(value AS TEXT) {operator} ?"
    return Sql(
        f"{rows} AND value < '' AND {numbers}"
        f" UNION ALL {rows} AND value >= '' AND value < x'' AND value {operator} ?",
        (name, value, name, name_key(written)),
    )


def passing(filters: Sequence[Sql]) -> Sql:
    """The condition that `entry` passes all filters."""
    text = " AND ".join(f"entry IN ({each.text})" for each in filters)
    return Sql(text or "1", tuple(value for each in filters for value in each.values))


def passing_rarest_first(connection: Connection, filters: Sequence[Sql]) -> list[Sql]:
    """A condition on `notes.entry` for each filter. The rarest gathers entries, and others test them."""
    if len(filters) > 1:
        counts = {
            each: connection.execute(f"SELECT count(*) FROM ({each.text})", each.values).fetchone()
            for each in filters
        }
        filters = sorted(counts, key=counts.__getitem__)
    return [
        # An equality gives all of a primary key but the entry, so one note can be looked up in it.
        Sql(f"EXISTS ({each.text} AND entry = notes.entry)", each.values)
        if at and each.text.endswith(("tag = ?", "AND value = ?"))
        else passing([each])
        for at, each in enumerate(filters)
    ]


def entries_passing(connection: Connection, filters: Sequence[Sql]) -> set[int] | None:
    """None if there are no filters."""
    rows = (
        connection.execute(f"SELECT json_group_array(entry) FROM ({text})", values)
        for text, values in filters
    )
    return set.intersection(*(set(json.loads(row.fetchone()[0])) for row in rows)) if filters else None


def add(connection: Connection, entry: int, note: ParsedNote) -> None:
    connection.executemany("INSERT INTO tags VALUES (?, ?)", [(tag, entry) for tag in _tags(note)])
    connection.executemany("INSERT INTO fields VALUES (?, ?, ?)", [(*row, entry) for row in _fields(note)])


def remove(connection: Connection, entry: int, note: ParsedNote) -> None:
    connection.executemany(
        "DELETE FROM tags WHERE tag = ? AND entry = ?", [(tag, entry) for tag in _tags(note)]
    )
    rows = [(*row, entry) for row in _fields(note)]
    connection.executemany("DELETE FROM fields WHERE name = ? AND value = ? AND entry = ?", rows)


def _tags(note: ParsedNote) -> set[str]:
    split = (tag.split("/", _TAG_LEVELS) for tag in note.tags)
    return {"/".join(parts[: level + 1]) for parts in split for level in range(len(parts))}


def _fields(note: ParsedNote) -> set[tuple[str, Value]]:
    fields = note.front_matter.fields.items()
    return {(name_key(name), value) for name, written in fields for value in _values(written)}


def _values(value: JsonValue) -> Iterator[Value]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    elif isinstance(value, dict):
        yield b""
    elif isinstance(value, float):
        yield value
    elif value is not None and (text := str(value).strip()):
        yield _scalar(text)


def _scalar(text: str) -> float | str:
    """A number counts as one also in quotes, which is how many editors save it."""
    return float(text) if _NUMBER.fullmatch(text) else name_key(text)
