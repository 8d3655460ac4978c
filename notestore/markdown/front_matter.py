"""YAML front matter, read as JSON values.

Values are built from the parser's events. PyYAML's own composer recurses in C without a bound, and
its constructors follow YAML 1.1, where `no` is false, `007` is seven and `12:30` is 750.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import JsonValue

from notestore.text.work_budget import spend

MAX_CHARS = 65_536
MAX_DEPTH = 32
# What aliases may expand to, counting one for each value and each character.
MAX_WEIGHT = 4 * MAX_CHARS

_EFFORT_OF_A_NODE = 3
_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,15}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][-+]?[0-9]+)?")
_WORDS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}


def split(text: str) -> tuple[str, str]:
    """The front matter with its fences, or "", and the body. Together they are `text`."""
    end = fences[1].end() if (fences := _fences(text)) else 0
    return text[:end], text[end:]


def fields(text: str) -> dict[str, JsonValue]:
    """The front matter's keys and values; empty if it is absent, malformed or over a limit."""
    if not (fences := _fences(text)):
        return {}
    source = text[fences[0].end() : fences[1].start() + 1].replace("\r\n", "\n")
    if len(source) > MAX_CHARS:
        return {}
    import yaml

    try:
        value = _Reader(yaml.parse(source, Loader=yaml.CSafeLoader)).document()
    except (yaml.YAMLError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def changed_keys(old: dict[str, JsonValue], new: dict[str, JsonValue]) -> list[str]:
    """The keys that were added, removed or given another value. To Python alone, true equals 1."""
    return [
        key
        for key in old | new
        if (key in old) != (key in new)
        or json.dumps(old[key], sort_keys=True) != json.dumps(new[key], sort_keys=True)
    ]


def _fences(text: str) -> tuple[re.Match[str], re.Match[str]] | None:
    if (opening := _OPENING.match(text)) and (closing := _CLOSING.search(text, opening.end() - 1)):
        return opening, closing
    return None


class _Node(NamedTuple):
    value: JsonValue
    written: str | None
    """A scalar's text, which is what counts when it is a key."""
    weight: int
    height: int


class _Reader:
    """Raises ValueError for YAML that has no JSON form within the limits."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, _Node] = {}

    def document(self) -> JsonValue:
        next(self._events)
        values = []
        while _kind(next(self._events)) == "DocumentStart":
            values += self._children(0)
        return values[0].value if len(values) == 1 else None

    def _children(self, depth: int) -> list[_Node]:
        if depth > MAX_DEPTH:
            raise ValueError("too deep")
        nodes = []
        while not _kind(event := next(self._events)).endswith("End"):
            nodes.append(self._node(event, depth))
        return nodes

    def _node(self, event: Any, depth: int) -> _Node:
        spend(_EFFORT_OF_A_NODE)
        kind = _kind(event)
        if kind == "Alias":
            # An anchor is known only once its node is complete, so there can be no cycle.
            if event.anchor not in self._anchors:
                raise ValueError("unknown alias")
            return self._anchors[event.anchor]
        if kind == "Scalar":
            typed = event.implicit[0] or event.tag in _TYPED_TAGS
            node = _Node(_typed(event.value) if typed else event.value, event.value, 1 + len(event.value), 0)
        else:
            children = self._children(depth + 1)
            node = _Node(
                _mapping(children) if kind == "MappingStart" else [child.value for child in children],
                None,
                1 + sum(child.weight for child in children),
                1 + max((child.height for child in children), default=0),
            )
        if node.weight > MAX_WEIGHT or node.height > MAX_DEPTH:
            raise ValueError("aliases expand too far")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def _mapping(children: list[_Node]) -> JsonValue:
    mapping = {}
    for key, child in zip(children[::2], children[1::2], strict=True):
        if key.written is None:
            raise ValueError("a key is not a scalar")
        mapping[key.written] = child.value
    return mapping


def _typed(written: str) -> JsonValue:
    # Past 2**53 a JavaScript client would read another number.
    if _INTEGER.fullmatch(written) and abs(int(written)) < 2**53:
        return int(written)
    if _DECIMAL.fullmatch(written) and math.isfinite(float(written)):
        return float(written)
    return _WORDS.get(written, written)
