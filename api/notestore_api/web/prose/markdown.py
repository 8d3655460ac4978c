"""From Markdown to sanitised HTML. Only the worker process imports this; see `renderer`."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from notestore.markdown.links import address_link
from notestore_api.web.prose.obsidian import Gaps, obsidian_plugin
from notestore_api.web.prose.tables import tables_plugin
from notestore_api.web.prose.unlinked import MAX_HTML_CHARS, Gap, GapKind, Unlinked, heading_id, plain_id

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
_SCHEMES = {"http", "https", "mailto", "tel"}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def convert(text: str, *, coloured: bool) -> Unlinked | None:
    """None if the HTML would be too large, as a few references to one long address can make it."""
    gaps = Gaps()
    html = _parser(coloured).render(text, {"gaps": gaps})
    if len(html) > MAX_HTML_CHARS:
        return None

    def keep(tag: str, name: str, value: str) -> str | None:
        if name == "class":
            return " ".join(filter(_CLASSES.fullmatch, value.split())) or None
        if name not in ("href", "src", "id") or value.startswith(gaps.prefix):
            return value
        return gaps.mark(
            Gap("id", plain_id(value)) if name == "id" else _gap("link" if name == "href" else "image", value)
        )

    clean = nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=keep,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes=_SCHEMES,
    )
    mark = rf'"{gaps.prefix}([0-9]+)"'
    parts = re.split(rf"<wbr title={mark}>|(?:href|src|id)={mark}", clean)
    numbers = (embed or attribute for embed, attribute in zip(parts[1::3], parts[2::3], strict=True))
    return Unlinked(parts[::3], [gaps.found[int(number)] for number in numbers])


def _gap(kind: GapKind, address: str) -> Gap:
    if link := address_link(escape(address, quote=False), 0, "html"):
        return Gap.of(kind, link)
    # The sanitiser drops other schemes too, but this does not count on the order of its steps.
    allowed = address.strip().lower().startswith(("//", *(f"{scheme}:" for scheme in _SCHEMES)))
    return Gap(kind, address.strip(), external=True) if allowed else Gap(kind, "")


@cache
def _parser(coloured: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": _colour if coloured else None})
    parser.use(gfm_plugin).use(tables_plugin).use(anchors_plugin, max_level=6, slug_func=heading_id).use(
        obsidian_plugin
    )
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
