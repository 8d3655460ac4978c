"""Setting and removing front matter fields, with every other byte kept."""

import json
import re
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from notestore.change import fitted
from notestore.errors import InvalidRequest
from notestore.markdown import front_matter
from notestore.markdown.front_matter import Entry
from notestore.text.lines import line_end, split_lines

_PLAIN = re.compile(r"[^\W_](?:[\w ./()+@'-]*[\w./()+@'-])?")
# Other programs read YAML 1.1, in which these are not text. Dates stay bare, as people write them.
_TYPED_ELSEWHERE = re.compile(r"y|n|yes|no|on|off|true|false|null|[0-9][0-9a-fox_.+]*|[0-9.]+e-[0-9]+", re.I)
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LATE_FENCE = re.compile(r"\ufeff?\s++---[ \t]*+\r?\n")
_ITEM = re.compile(r"( *- +)\S")


def change_fields(text: str, values: Mapping[str, JsonValue], removed: Sequence[str]) -> str:
    parsed = front_matter.parse(text)
    if parsed.error:
        raise InvalidRequest(
            f"The front matter does not parse at line {parsed.error.line}: {parsed.error.cause}.",
            hint="Mend that line with expect and replace, then try again.",
            fieldsError=parsed.error.model_dump(),
        )
    if (late := _LATE_FENCE.match(text)) and front_matter.FIELD_LINE.match(text, late.end()):
        message = "The note's front matter is not read, since it does not stand at the very start."
        raise InvalidRequest(message, hint="Remove what is blank before its ---, then try again.")
    # Filters ignore the case of a name, so `status` beside `Status` would give a note two values.
    gone = {key for name in removed for key in front_matter.spellings(parsed.fields, name)}
    values = as_spelled([key for key in parsed.fields if key not in removed], values)
    gone -= values.keys()
    wanted = {name: value for name, value in parsed.fields.items() if name not in gone} | dict(values)
    if not (changed := front_matter.changed_keys(parsed.fields, wanted)):
        return text
    end = line_end(text, 0) or "\n"
    if not front_matter.yaml_span(text):
        start = front_matter.body_start(text)
        text = f"{text[:start]}---{end}---{end}{text[start:]}"
    _, closing = front_matter.yaml_span(text) or (0, 0)
    first = parsed.entries[0].start if parsed.entries else closing
    indent = " " * (first - _line_start(text, first))
    added = [name for name in changed if name not in parsed.fields]
    lines = "".join(f"{indent}{_yaml(name)}: {_yaml(wanted[name])}{end}" for name in added)
    matter, body = text[:closing] + lines, text[closing:]
    pending = set(changed)
    # From the end, so that the offsets hold. Of a name that stands twice, the last counts.
    for entry in reversed(parsed.entries):
        if entry.name in gone:
            matter = matter[: _line_start(matter, entry.start)] + matter[_line_after(matter, entry) :]
        elif entry.name in pending:
            pending.remove(entry.name)
            matter = _with_value(matter, entry, wanted[entry.name], end)
    _require_fields(matter + body, wanted, changed)
    return matter + body


def as_spelled(keys: Sequence[str], values: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """The values under the names that a note with these keys has for them."""
    others = [key for key in keys if key not in values]
    return {
        key: value
        for name, value in values.items()
        for key in ([] if name in keys else front_matter.spellings(others, name)) or [name]
    }


def _require_fields(text: str, wanted: dict[str, JsonValue], changed: list[str]) -> None:
    made = front_matter.parse(text)
    wrong = front_matter.changed_keys(made.fields, wanted)
    if made.error:
        message = f"With that change the front matter would not parse: {made.error.cause}."
    elif not wrong:
        return
    elif wrong[0] in changed:
        message = f"The value of {fitted(wrong[0], 100)} would not read back from YAML as it was sent."
    else:
        message = f"That change would also change the field {fitted(wrong[0], 100)}."
    hint = "Give a very large or an infinite number as text. Otherwise use expect and replace."
    raise InvalidRequest(message, hint=hint)


def _with_value(text: str, entry: Entry, value: JsonValue, end: str) -> str:
    stop = _value_end(text, entry)
    old = text[entry.value_start : stop]
    colon = text.find(":", entry.key_end) + 1
    key_line_end = colon + len(text[colon : text.find("\n", colon)].rstrip("\r"))
    if entry.value_start <= key_line_end:
        written = _yaml(value, quote=old[:1])
        return text[: entry.value_start] + (written if old else f" {written}") + text[stop:]
    below, after = text.find("\n", colon) + 1, _line_after(text, entry)
    if isinstance(value, list) and value and (items := _block_list(text[below:after], value, end)):
        return text[:below] + items + text[after:]
    return f"{text[:colon]} {_yaml(value)}{text[colon:below]}{text[after:]}"


def _block_list(old: str, values: list[JsonValue], end: str) -> str | None:
    """The values as `- item` lines, keeping the old lines and comments. None unless `old` is such a list."""
    kept: dict[str, str] = {}
    comments: dict[str, str] = {}
    marker = above = ""
    for line in split_lines(old):
        if line.lstrip()[:1] in ("", "#"):
            above += line
            continue
        item = _ITEM.match(line)
        read = front_matter.fields(f"---\nlist:\n{line}---\n")
        if not item or not read or item[1] != (marker or item[1]):
            return None
        marker, key = item[1], json.dumps(read["list"])
        kept[key], comments[key], above = line, comments.get(key, "") + above, ""
    lines = [
        comments.pop(key := json.dumps([value]), "") + kept.get(key, f"{marker}{_yaml(value)}{end}")
        for value in values
    ]
    return "".join([*lines, *comments.values()])


def _yaml(value: JsonValue, quote: str = "") -> str:
    """A value on one line. Text is put in the `quote` that the old value had, or in none if it can be."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_yaml(name)}: {_yaml(each)}' for name, each in value.items())}}}"
    if isinstance(value, float):
        return re.sub(r"^(-?[0-9]+)e", r"\1.0e", repr(value))
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _PLAIN.fullmatch(value) and not _TYPED_ELSEWHERE.fullmatch(value):
            return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _value_end(text: str, entry: Entry) -> int:
    """A block of text ends, for YAML, after the blank lines that follow it."""
    return entry.value_start + len(text[entry.value_start : entry.end].rstrip(" \t\r\n"))


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _line_after(text: str, entry: Entry) -> int:
    return text.find("\n", _value_end(text, entry)) + 1
