"""Front matter values as HTML, with gaps for their links and tags."""

import json
import re
from collections.abc import Iterable, Iterator

from markupsafe import escape
from pydantic import JsonValue

from notestore.markdown.front_matter import unquoted_link
from notestore.markdown.links import WIKI_LINK, wiki_link
from notestore_api.web.prose.unlinked import Gap, Unlinked, wiki_label


def field_value(name: str, value: JsonValue) -> Unlinked:
    return _joined(_tags(value) if name.casefold() == "tags" else _value(value))


def with_links(text: str) -> Unlinked:
    """Text as it is written, in which each [[link]] can be followed."""
    return _joined(_text(text, as_written=True))


def _tags(value: JsonValue) -> Iterator[str | Gap]:
    listed = re.split(r"[,\s]+", value) if isinstance(value, str) else value
    for each in listed if isinstance(listed, list) else [listed]:
        if isinstance(each, str | int | float) and not WIKI_LINK.search(str(each)):
            if tag := str(each).strip().lstrip("#"):
                yield from ("<a ", Gap("tag", tag), f">#{escape(tag)}</a> ")
        else:
            yield from _value(each)


def _value(value: JsonValue) -> Iterator[str | Gap]:
    value = unquoted_link(value) or value
    if isinstance(value, str):
        yield from _text(value)
    elif isinstance(value, list):
        for each in value:
            yield from ('<span class="chip"><span>', *_value(each), "</span></span> ")
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from (f'<div><span class="muted">{escape(name)}:</span> ', *_value(each), "</div>")
    elif value is not None:
        yield json.dumps(value)


def _text(text: str, *, as_written: bool = False) -> Iterator[str | Gap]:
    at = 0
    for found in WIKI_LINK.finditer(text):
        label = found[0] if as_written else wiki_label(found)
        yield from (f"{escape(text[at : found.start()])}<a ", Gap.of("link", wiki_link(found)))
        yield f">{escape(label)}</a>"
        at = found.end()
    yield str(escape(text[at:]))


def _joined(parts: Iterable[str | Gap]) -> Unlinked:
    pieces: list[list[str]] = [[]]
    gaps: list[Gap] = []
    for part in parts:
        if isinstance(part, Gap):
            gaps.append(part)
            pieces.append([])
        else:
            pieces[-1].append(part)
    return Unlinked(["".join(piece) for piece in pieces], gaps)
