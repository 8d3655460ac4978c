"""YAML front matter, read as JSON values.

Values are built from the parser's events. PyYAML's own composer recurses in C without a bound, and
its constructors follow YAML 1.1, where `no` is false, `007` is seven and `12:30` is 750.
"""

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import JsonValue

from notestore.model import Model
from notestore.text.work_budget import spend

MAX_CHARS = 65_536
MAX_DEPTH = 32
# What aliases may expand to, counting one for each value and each character.
MAX_WEIGHT = 4 * MAX_CHARS

_EFFORT_OF_A_NODE = 3
_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_OPENING_WITH_CR = re.compile(r"\ufeff?---[ \t]*\r(?!\n)")
FIELD_LINE = re.compile(r"\w[\w-]{0,99}:\s")
_CLOSING = re.compile(r"\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_NOT_IN_YAML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_WORDS_ONLY = r"\w(?:[\w ./+-]|:(?=\w))*+"
_SIMPLE_VALUE = (
    rf"""(?:{_WORDS_ONLY}|"[\w ./+:,#|()\[\]'-]*+"|\[(?:{_WORDS_ONLY}(?:, *+{_WORDS_ONLY})*+)?\])"""
)
_SIMPLE = re.compile(
    rf"(?:\w[\w-]{{0,99}}:(?: ++{_SIMPLE_VALUE}\r?\n| *+\r?\n(?:  - {_SIMPLE_VALUE}\r?\n)*+))*+"
)
_YAML_BREAK = re.compile(r"[\r\n\x85\u2028\u2029]")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,15}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][-+]?[0-9]+)?")
_WORDS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}


class FieldsError(Model):
    """Why a note's front matter gives no fields."""

    line: int
    """Counted in the note, from 1."""
    cause: str


class Entry(NamedTuple):
    """Where one top-level field stands in the note."""

    name: str
    start: int
    key_end: int
    value_start: int
    end: int


class FrontMatter(NamedTuple):
    fields: dict[str, JsonValue]
    error: FieldsError | None = None
    entries: Sequence[Entry] = ()
    strings: Sequence[tuple[int, int, str]] = ()
    """The span of each value that may hold a [[link]], and the quote that it is written in."""


def split(text: str) -> tuple[str, str]:
    """The front matter with its fences, or "", and the body. Together they are `text`."""
    end = fences[1].end() if (fences := _fences(text)) else 0
    return text[:end], text[end:]


def body_start(text: str) -> int:
    """The offset after the front matter, or else after a byte order mark."""
    return fences[1].end() if (fences := _fences(text)) else int(text.startswith("\ufeff"))


def yaml_span(text: str) -> tuple[int, int] | None:
    """The lines between the fences."""
    return (fences[0].end(), fences[1].start() + 1) if (fences := _fences(text)) else None


def fields(text: str) -> dict[str, JsonValue]:
    """The front matter's keys and values; empty if it is absent, malformed or over a limit."""
    return parse(text).fields


def parse(text: str) -> FrontMatter:
    if not (span := yaml_span(text)):
        return FrontMatter({}, _fault_of_fences(text))
    start, source = span[0], text[slice(*span)]
    import yaml

    try:
        if len(source) - source.count("\r\n") > MAX_CHARS:
            raise _Unreadable(0, f"it is over {MAX_CHARS:,} characters long")
        if control := _NOT_IN_YAML.search(source):
            raise _Unreadable(control.start(), f"YAML does not allow the character {control[0]!a}")
        return _Reader(yaml.parse(source, Loader=yaml.CSafeLoader), start).front_matter()
    except _Unreadable as error:
        at, cause = error.args
    except yaml.MarkedYAMLError as error:
        at, cause = _explained(error, source)
    except (yaml.YAMLError, ValueError):
        at, cause = 0, "it is not valid YAML"
    return FrontMatter({}, FieldsError(line=2 + source.count("\n", 0, min(at, len(source) - 1)), cause=cause))


def error_in(text: str) -> FieldsError | None:
    """Every write asks this, so front matter of the plainest kind is passed without the parser."""
    if (span := yaml_span(text)) is None:
        return _fault_of_fences(text)
    if span[1] - span[0] <= MAX_CHARS and _SIMPLE.fullmatch(text, *span):
        return None
    return parse(text).error


def field_source(text: str, name: str) -> list[str]:
    """The lines that spell a top-level field, found without parsing, for front matter that has a fault."""
    start, end = yaml_span(text) or (0, 0)
    lines = [line.rstrip() for line in _YAML_BREAK.split(text[start:end])]
    key = re.compile(rf"""(\s*)(?:\? +)?(?:[!&]\S* +)*+(["']?){re.escape(name)}\2\s*(?::|$)""", re.IGNORECASE)
    found: list[str] = []
    top, inside = len(text), False
    for line in lines:
        if not (content := line.lstrip()) or (content.startswith("#") and not inside):
            continue
        indent = len(line) - len(content)
        if indent <= top and content[0] == "#":
            continue
        if indent <= top and content[:2] not in ("-", "- ", ": "):
            top, inside = indent, bool(key.match(line))
        # A tab is no indentation to YAML, so a reader may take that line for a field of its own.
        if inside or (line.startswith("\t") and key.match(line)):
            found.append(line)
    return found


def spellings(keys: Collection[str], name: str) -> list[str]:
    """The keys that a name stands for: itself if it is there, or else those that differ from it in case."""
    spend(len(keys) // 10)
    return [name] if name in keys else [key for key in keys if key.casefold() == name.casefold()]


def nested(fields: JsonValue, name: str) -> list[tuple[str, JsonValue]]:
    """The values that a name such as `meta.owner` may stand for, in any case, each with its keys."""
    if isinstance(fields, list):
        return [found for item in fields for found in nested(item, name)]
    found: list[tuple[str, JsonValue]] = []
    for key, value in fields.items() if isinstance(fields, dict) else ():
        if key.lower() == name.lower():
            found.append((key, value))
        elif name.lower().startswith(f"{key.lower()}."):
            found += ((f"{key}\n{rest}", each) for rest, each in nested(value, name[len(key) + 1 :]))
    return found


def changed_keys(old: dict[str, JsonValue], new: dict[str, JsonValue]) -> list[str]:
    """The keys that were added, removed or given another value. To Python alone, true equals 1."""
    return [
        key
        for key in old | new
        if (key in old) != (key in new)
        or json.dumps(old[key], sort_keys=True) != json.dumps(new[key], sort_keys=True)
    ]


def _fault_of_fences(text: str) -> FieldsError | None:
    if _OPENING_WITH_CR.match(text):
        return FieldsError(line=1, cause="its lines end in a carriage return alone; save it with LF or CRLF")
    if (opening := _OPENING.match(text)) and FIELD_LINE.match(text, opening.end()):
        return FieldsError(line=1, cause="no line of --- closes it")
    return None


def _fences(text: str) -> tuple[re.Match[str], re.Match[str]] | None:
    if (opening := _OPENING.match(text)) and (closing := _CLOSING.search(text, opening.end() - 1)):
        return opening, closing
    return None


def _explained(error: Any, source: str) -> tuple[int, str]:
    """The offset and the cause of a syntax error, with the remedy for the common ones."""
    unclosed = error.context_mark and ("flow" in error.context or "scanning a" in error.context)
    at = error.problem_mark.index
    if source.startswith("\t", at):
        return at, "a tab is used for indentation, where YAML needs spaces"
    if error.problem.startswith("mapping values are not allowed"):
        return at, "a value holds a colon and a space, so it needs quotes, or the line is indented too far"
    if error.problem.startswith("found character that cannot start"):
        return at, f"a value starts with {source[at : at + 1]}, so it needs quotes"
    return error.context_mark.index if unclosed else at, f"{error.problem} {error.context or ''}".strip()


class _Unreadable(Exception):
    """YAML that has no JSON form within the limits. Its arguments are an offset and the cause."""


class _Node(NamedTuple):
    value: JsonValue
    written: str | None
    """A scalar's text, which is what counts when it is a key."""
    weight: int
    height: int
    start: int
    end: int
    children: "Sequence[_Node]" = ()


class _Reader:
    def __init__(self, events: Iterator[Any], offset: int) -> None:
        self._events = events
        self._offset = offset
        self._anchors: dict[str, _Node] = {}
        self._strings: list[tuple[int, int, str]] = []

    def front_matter(self) -> FrontMatter:
        next(self._events)
        documents = []
        while _kind(next(self._events)) == "DocumentStart":
            documents += self._children(0)[0]
        if not documents:
            return FrontMatter({})
        top, at = documents[-1], self._offset
        if len(documents) > 1 or not isinstance(top.value, dict):
            raise _Unreadable(top.start, "it is not made of lines such as name: value")
        entries = [
            Entry(key.written or "", at + key.start, at + key.end, at + value.start, at + value.end)
            for key, value in zip(top.children[::2], top.children[1::2], strict=True)
        ]
        return FrontMatter(top.value, None, entries, self._strings)

    def _children(self, depth: int, *, keyed: bool = False) -> tuple[list[_Node], Any]:
        """The nodes of a collection, and the event that ends it."""
        nodes: list[_Node] = []
        while not _kind(event := next(self._events)).endswith("End"):
            if depth > MAX_DEPTH:
                raise _Unreadable(event.start_mark.index, f"it is nested over {MAX_DEPTH} deep")
            nodes.append(node := self._node(event, depth))
            if not (keyed and len(nodes) % 2) and _may_link(event, node):
                quote = getattr(event, "style", None) or ""
                self._strings.append((self._offset + node.start, self._offset + node.end, quote))
        return nodes, event

    def _node(self, event: Any, depth: int) -> _Node:
        spend(_EFFORT_OF_A_NODE)
        kind, start, end = _kind(event), event.start_mark.index, event.end_mark.index
        if kind == "Alias":
            # An anchor is known only once its node is complete, so there can be no cycle.
            if event.anchor not in self._anchors:
                raise _Unreadable(start, "a value starts with * and names no anchor, so it needs quotes")
            return self._anchors[event.anchor]._replace(start=start, end=end)
        if kind == "Scalar":
            value = _typed(event.value) if event.implicit[0] or event.tag in _TYPED_TAGS else event.value
            node = _Node(value, event.value, 1 + len(event.value), 0, start, end)
        else:
            children, ending = self._children(depth + 1, keyed=kind == "MappingStart")
            node = _Node(
                _mapping(children) if kind == "MappingStart" else [child.value for child in children],
                None,
                1 + sum(child.weight for child in children),
                1 + max((child.height for child in children), default=0),
                start,
                # A block's own end lies after the comments that follow it.
                ending.end_mark.index if event.flow_style else children[-1].end,
                children,
            )
        if node.weight > MAX_WEIGHT or node.height > MAX_DEPTH:
            raise _Unreadable(start, "its aliases expand too far")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def unquoted_link(value: JsonValue) -> str | None:
    """The link that a value was written as. To YAML, [[name]] without quotes is a list in a list."""
    match value:
        case [[str(name)]]:
            return f"[[{name}]]"
    return None


def _may_link(event: Any, node: _Node) -> bool:
    if _kind(event) == "Scalar":
        return "[[" in event.value
    if _kind(event) == "Alias" or not unquoted_link(node.value):
        return False
    name = node.children[0].children[0]
    return name.end - name.start == len(name.written or "") and "[[" not in (name.written or "")


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def _mapping(children: list[_Node]) -> JsonValue:
    mapping = {}
    for key, child in zip(children[::2], children[1::2], strict=True):
        if key.written is None:
            cause = "a list or {...} stands where a name should, so a value such as {{date}} needs quotes"
            raise _Unreadable(key.start, cause)
        mapping[key.written] = child.value
    return mapping


def _typed(written: str) -> JsonValue:
    # Past 2**53 a JavaScript client would read another number.
    if _INTEGER.fullmatch(written) and abs(int(written)) < 2**53:
        return int(written)
    if _DECIMAL.fullmatch(written) and math.isfinite(float(written)):
        return float(written)
    return _WORDS.get(written, written)
