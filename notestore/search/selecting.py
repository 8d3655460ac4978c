"""Listing notes from the search tables: by tag and field, in any order, and the tags themselves."""

import re
from collections.abc import Sequence
from contextlib import closing
from difflib import get_close_matches
from typing import NamedTuple

from notestore.change import fitted
from notestore.errors import InvalidRequest
from notestore.markdown.note import tag_key
from notestore.search.filters import (
    Sql,
    Value,
    field_of,
    name_key,
    parse_filters,
    passing,
    passing_rarest_first,
)
from notestore.sqlite import Connection

SortKey = float | str | None

_SORTED_CHARS = 200
_VALUES_TRIED = 8000
_BOUND = re.compile(r"[^=!<>]*[<>]=?(.*)", re.DOTALL)
_DATE = re.compile(r"[0-9]{4}(?:-[0-9]{2}(?:-[0-9]{2}(?:[Tt ][0-9]{2}.*)?)?)?")
_DATE_GLOB = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"
_NAMED = 10
_COMPARED = 5000
_COLUMNS = {"path": "path", "at": "entry"}
"""Entries are in the order of their times."""


class Row(NamedTuple):
    entry: int
    key: SortKey
    path: str


def select(
    tables: Connection,
    folder: str,
    filters: Sequence[Sql],
    *,
    shallow: bool,
    sort: str,
    after: tuple[SortKey, str] | None,
    limit: int,
) -> list[Row]:
    """`after` is the key and path of the last row seen. Notes that lack the field come last, by path."""
    descending, name = sort.startswith("-"), name_key(sort.removeprefix("-"))
    tests = passing_rarest_first(tables, filters)
    chosen = [*tests, _chosen(folder, [])]
    conditions, values = [each.text for each in chosen], [value for each in chosen for value in each.values]
    if shallow:
        conditions.append(f"instr(substr(path, {len(_prefix(folder)) + 1}), '/') = 0")
    if name in _COLUMNS:
        source = f"(SELECT entry, path, {_COLUMNS[name]} AS key FROM notes) AS notes"
    else:
        cut = f"CASE WHEN value < '' THEN value ELSE substr(value, 1, {_SORTED_CHARS}) END"
        # The rarest filter spares most of the grouping. The + keeps this one scan of the field's values.
        narrowed = tests[0] if tests else passing([])
        rows = Sql("name = ? AND value < x''", (name,))
        end = None if after else _end_of_first_page(tables, rows, conditions, values, descending, limit)
        if end is not None:
            rows = Sql(f"{rows.text} AND value {'>=' if descending else '<='} ?", (name, end))
        keys = (
            f"(SELECT entry, {'max' if descending else 'min'}({cut}) AS key FROM fields"
            f" WHERE {rows.text} AND +{narrowed.text} GROUP BY entry)"
        )
        source = (
            f"notes LEFT JOIN {keys} USING (entry)"
            if end is None
            else f"{keys} CROSS JOIN notes USING (entry)"
        )
        values = [*rows.values, *narrowed.values, *values]
    if after and after[0] is None:
        conditions.append("key IS NULL AND path > ?")
        values.append(after[1])
    elif after and after[0] is not None:
        conditions.append(f"(key IS NULL OR key {'<' if descending else '>'} ? OR (key = ? AND path > ?))")
        values += [after[0], after[0], after[1]]
    found = tables.execute(
        f"SELECT entry, key, path FROM {source} WHERE {' AND '.join(conditions)}"
        f" ORDER BY key {'DESC' if descending else 'ASC'} NULLS LAST, path LIMIT {limit}",
        values,
    )
    return [Row(*row) for row in found]


def _end_of_first_page(
    tables: Connection, rows: Sql, conditions: list[str], values: list[Value], descending: bool, limit: int
) -> float | str | None:
    """A value that no note on the first page sorts after. None if the field's first values do not tell."""
    order = f"ORDER BY value {'DESC' if descending else 'ASC'}"
    first = f"(SELECT entry, value FROM fields WHERE {rows.text} {order} LIMIT {_VALUES_TRIED})"
    tests = " AND ".join(f"+{each}" if each.startswith("entry IN") else each for each in conditions)
    query = f"SELECT entry, value FROM {first} CROSS JOIN notes USING (entry) WHERE {tests}"
    seen: dict[int, float | str] = {}
    with closing(tables.execute(query, (*rows.values, *values))) as found:
        for entry, value in found:
            seen.setdefault(entry, value)
            if len(seen) == limit:
                # Numbers sort before text.
                end = (min if descending else max)(
                    seen.values(), key=lambda each: (isinstance(each, str), each)
                )
                return None if isinstance(end, str) and len(end) >= _SORTED_CHARS else end
    return None


def subfolders(tables: Connection, folder: str, filters: Sequence[Sql]) -> list[tuple[str, int]]:
    """Each folder directly in this one, with how many notes under it pass."""
    condition, values = _chosen(folder, filters)
    start = len(_prefix(folder))
    slash = f"instr(substr(path, {start + 1}), '/')"
    query = (
        f"SELECT substr(path, 1, {start} + {slash} - 1), count(*) FROM notes WHERE {condition} AND {slash}"
    )
    return tables.execute(f"{query} GROUP BY 1 ORDER BY 1", values).fetchall()


def tag_counts(tables: Connection, folder: str) -> list[tuple[str, int]]:
    """The most used first. A count is of the notes that the tag finds, so `a` includes `a/b`."""
    condition, values = _chosen(folder, [])
    source = f"tags JOIN notes USING (entry) WHERE {condition}" if folder else "tags"
    return tables.execute(
        f"SELECT tag, count(*) FROM {source} GROUP BY tag ORDER BY 2 DESC, 1", values
    ).fetchall()


def why_none_pass(tables: Connection, folder: str, tags: Sequence[str], where: Sequence[str]) -> str | None:
    """Name the first filter that no note in the folder passes, and what is there instead."""
    for tag in tags:
        if not _any(tables, folder, parse_filters([tag], [])):
            known = [name for name, _ in tag_counts(tables, folder)]
            return f"No note has the tag {_shown(tag_key(tag))}.{_instead('Tags', tag_key(tag), known)}"
    for condition in where:
        if not _any(tables, folder, parse_filters([], [condition])):
            name = field_of(condition)
            values = _commonest(tables, folder, "value", Sql("name = ? AND value < x''", (name,)))
            return unknown_field(tables, folder, name) or (
                f"No note has {_shown(condition)}.{_instead('Values', condition.rpartition('=')[2], values)}"
            )
    return None


def refuse_odd_dates(tables: Connection, folder: str, where: Sequence[str]) -> None:
    """Dates compare as text, so a bound that is written any other way would pass the wrong notes."""
    chosen = _chosen(folder, [])
    for condition in where:
        if (bound := _BOUND.fullmatch(condition)) and not _DATE.fullmatch(
            value := bound[1].strip().strip("\"'")
        ):
            rows = f"FROM fields CROSS JOIN notes USING (entry) WHERE name = ? AND {chosen.text}"
            values = (field_of(condition), *chosen.values)
            query = f"SELECT count(*) {rows} AND value >= '0' AND value < ':' AND value GLOB '{_DATE_GLOB}'"
            (dates,) = tables.execute(query, values).fetchone()
            if dates and 2 * dates >= tables.execute(f"SELECT count(*) {rows}", values).fetchone()[0]:
                raise InvalidRequest(
                    f"The field {_shown(field_of(condition))} holds dates, and {_shown(value)!r} is not one.",
                    hint="Write the date as 2027-01-05, or only its year and month as 2027-01.",
                )


def has_field(tables: Connection, folder: str, name: str) -> bool:
    return _any(tables, folder, [Sql("SELECT entry FROM fields WHERE name = ?", (name_key(name),))])


def unknown_field(tables: Connection, folder: str, name: str) -> str | None:
    if has_field(tables, folder, name):
        return None
    known = _commonest(tables, folder, "name", Sql("1"))
    return f"No note has the field {_shown(name)}.{_instead('Fields', name_key(name), known)}"


def is_field(sort: str) -> bool:
    return name_key(sort.removeprefix("-")) not in _COLUMNS


def _commonest(tables: Connection, folder: str, column: str, rows: Sql) -> list[str]:
    condition, values = _chosen(folder, [])
    found = tables.execute(
        f"SELECT {column} FROM fields JOIN notes USING (entry) WHERE {rows.text} AND {condition}"
        f" GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_COMPARED}",
        (*rows.values, *values),
    )
    return [each if isinstance(each, str) else f"{each:.15g}" for (each,) in found]


def _instead(what: str, wanted: str, known: list[str]) -> str:
    known = [_shown(each) for each in known[:_COMPARED]]
    names = list(dict.fromkeys([*get_close_matches(_shown(wanted), known), *known[:_NAMED]]))[:_NAMED]
    return f" {what} in use: {', '.join(names)}{', …' if len(known) > len(names) else '.'}" if names else ""


def _shown(text: str) -> str:
    return fitted(text, 60)


def _any(tables: Connection, folder: str, filters: Sequence[Sql]) -> bool:
    condition, values = _chosen(folder, filters)
    return bool(tables.execute(f"SELECT 1 FROM notes WHERE {condition} LIMIT 1", values).fetchone())


def _chosen(folder: str, filters: Sequence[Sql]) -> Sql:
    condition, values = passing(filters)
    if not folder:
        return Sql(condition, values)
    # '0' follows '/'.
    return Sql(f"{condition} AND path >= ? AND path < ?", (*values, f"{folder}/", f"{folder}0"))


def _prefix(folder: str) -> str:
    return f"{folder}/" if folder else ""
