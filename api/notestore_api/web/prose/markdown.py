"""From Markdown to sanitised HTML. Only the worker process imports this; see `renderer`."""

import re
import secrets
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from notestore_api.web.prose.unlinked import ID_PREFIX, MAX_HTML_CHARS, PICTURE, WIKI, Address, Unlinked, slug

_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,1024})(?:\|([^\[\]\n]{1,1024}))?\]\]")
_WIDTH = re.compile(r"([0-9]{1,4})(?:x[0-9]{1,4})?")
# A note gets none of the page's own classes, so that it cannot dress up as a part of the page.
_CLASSES = re.compile(r"(t-|markdown-alert|task-list-|footnote)[a-z0-9-]*")
_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "aside"} | {"input", "section"}
_ATTRIBUTES = {
    "*": {"class", "id", "title", "lang", "dir", "align"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "input": {"checked"},
    "ol": {"start"},
    "details": {"open"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def convert(text: str, *, coloured: bool) -> Unlinked | None:
    """None if the HTML would be too large, as a few references to one long address can make it."""
    html = _parser(coloured).render(text)
    if len(html) > MAX_HTML_CHARS:
        return None
    mark = secrets.token_hex(16)
    found: list[Address] = []

    def keep(tag: str, name: str, value: str) -> str | None:
        if name in ("href", "src"):
            found.append(Address(value, image=name == "src"))
            return f"{mark}{len(found) - 1}"
        if name == "class":
            return " ".join(filter(_CLASSES.fullmatch, value.split())) or None
        return ID_PREFIX + value if name == "id" else value

    clean = nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=keep,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes={"http", "https", "mailto", "tel", WIKI},
    )
    parts = re.split(rf'(?:href|src)="{mark}(\d+)"', clean)
    return Unlinked(parts[::2], [found[int(number)] for number in parts[1::2]])


@cache
def _parser(coloured: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": _colour if coloured else None})
    parser.use(gfm_plugin).use(anchors_plugin, max_level=6, slug_func=slug)
    parser.inline.ruler.before("link", "wiki", _wiki_link)
    for cell in ("th_open", "td_open"):
        parser.add_render_rule(cell, _aligned_cell)
    return parser


def _colour(code: str, language: str, _: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, _FORMATTER)


def _aligned_cell(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """The Content-Security-Policy forbids the style attribute that the parser would write."""
    side = str(tokens[index].attrGet("style") or "").removeprefix("text-align:")
    return f'<{tokens[index].tag} align="{side}">' if side else f"<{tokens[index].tag}>"


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    # [[1]](address) is an ordinary link whose text has brackets.
    if not found or state.src.startswith("(", found.end()):
        return False
    if not silent:
        embedded, target, alias = found[1], found[2].strip(), (found[3] or "").strip()
        name, hash_, heading = target.partition("#")
        address = f"{WIKI}:{quote(name)}{hash_}{slug(heading)}"
        if embedded and PICTURE.search(name):
            width = _WIDTH.fullmatch(alias)
            image = state.push("image", "img", 0)
            image.attrs = {"src": address, "alt": ""}
            image.children = [Token("text", "", 0, content=name if width else alias or name)]
            if width:
                image.attrSet("width", width[1])
        else:
            state.push("link_open", "a", 1).attrSet("href", address)
            state.push("text", "", 0).content = alias or target
            state.push("link_close", "a", -1)
    state.pos = found.end()
    return True
