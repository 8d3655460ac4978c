"""Rules for markdown-it that show Obsidian's syntax: wiki links, embeds, tags, callouts and the like."""

import re
import secrets
from collections.abc import Iterator
from itertools import combinations

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

from notestore.markdown.inline import BLOCK_ID, TAG
from notestore.markdown.links import WIKI_LINK, address_link, wiki_link
from notestore_api.web.prose.unlinked import PICTURE, Gap, anchor_id, heading_id, wiki_label

_CALLOUT = re.compile(r"\[!(?P<kind>[\w-]+)(?:\|[^\]\n]*)?\](?P<fold>[+-]?)(?!\()(?P<title>.*)\n?")
_WORDS = ("text", "code_inline")
_SIZE = re.compile(r"(?:(?P<alt>.*)\|)? *(?P<width>[0-9]{1,4})(?:x[0-9]{1,4})?")


class Gaps:
    """The gaps of one text. Each stands in the HTML as a mark that no note can guess."""

    def __init__(self) -> None:
        self.prefix = secrets.token_hex(16)
        self.found: list[Gap] = []

    def mark(self, gap: Gap) -> str:
        self.found.append(gap)
        return f"{self.prefix}{len(self.found) - 1}"


def obsidian_plugin(parser: MarkdownIt) -> None:
    """Render with a `Gaps` as `gaps` in the environment. Use this after the plugin for heading anchors."""
    parser.options["alerts"] = False
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    parser.inline.ruler.before("link", "tag", _tag)
    parser.inline.ruler.before("emphasis", "highlight", _highlight_sign)
    parser.inline.ruler2.before("emphasis", "highlight", _highlights)
    parser.core.ruler.before("inline", "callouts", _callouts)
    parser.core.ruler.before("inline", "block_ids", _block_ids)
    parser.core.ruler.push("images", _images)
    parser.core.ruler.push("nested_heading_ids", _nested_heading_ids)
    parser.core.ruler.push("anchors", _anchors)


def _wiki_link(state: StateInline, silent: bool) -> bool:
    if not (found := WIKI_LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        link, label = wiki_link(found), wiki_label(found)
        if not link.embed:
            _push_link(state, Gap.of("link", link), label)
        elif PICTURE.search(link.name):
            image = state.push("image", "img", 0)
            image.attrs = {"src": state.env["gaps"].mark(Gap.of("image", link)), "alt": ""}
            label = (found["text"] or "").strip() or link.name
            label = f"{link.name}|{label}" if (size := _SIZE.fullmatch(label)) and not size["alt"] else label
            image.content, image.children = label, [Token("text", "", 0, content=label)]
        else:
            state.push("html_inline", "", 0).content = _embed(state.env["gaps"], Gap.of("embed", link, label))
    state.pos = found.end()
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    before = state.src[state.pos - 1] if state.pos else " "
    if not (before.isspace() or before in "*~") or state.linkLevel:
        return False
    if not (found := TAG.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        _push_link(state, Gap("tag", found[1]), found[0])
    state.pos = found.end()
    return True


def _highlight_sign(state: StateInline, silent: bool) -> bool:
    """Note each == as a delimiter, which markdown-it then pairs as it does those of emphasis."""
    if silent or not state.src.startswith("==", state.pos):
        return False
    run = state.scanDelims(state.pos, canSplitWord=True)
    state.push("text", "", 0).content = "=" * run.length
    if run.length == 2:
        state.delimiters.append(
            Delimiter(ord("="), 0, len(state.tokens) - 1, -1, run.can_open, run.can_close)
        )
    state.pos += run.length
    return True


def _highlights(state: StateInline) -> None:
    for signs in (state.delimiters, *(meta["delimiters"] for meta in state.tokens_meta if meta)):
        for opening in signs:
            if opening.marker == ord("=") and opening.end >= 0:
                state.tokens[opening.token] = Token("mark_open", "mark", 1)
                state.tokens[signs[opening.end].token] = Token("mark_close", "mark", -1)


def _push_link(state: StateInline, gap: Gap, label: str) -> None:
    state.push("link_open", "a", 1).attrSet("href", state.env["gaps"].mark(gap))
    state.push("text", "", 0).content = label
    state.push("link_close", "a", -1)


def _embed(gaps: Gaps, gap: Gap) -> str:
    return f'<wbr title="{gaps.mark(gap)}">'


def _images(state: StateCore) -> None:
    """Take a width from the end of an image's text, and embed a note that is written as an image."""
    for image in (child for token in state.tokens for child in token.children or () if child.type == "image"):
        link = address_link(str(image.attrs["src"]), 0, "bare")
        if link and link.name.endswith(".md"):
            gap = Gap.of("embed", link, image.content or link.name)
            image.type, image.content = "html_inline", _embed(state.env["gaps"], gap)
        elif size := _SIZE.fullmatch(image.content):
            image.attrSet("width", size["width"])
            image.children = [Token("text", "", 0, content=size["alt"] or "")]


def _callouts(state: StateCore) -> None:
    """Turn each quote that starts with `[!kind] title` into a box. With + or - after the ], it folds."""
    tokens: list[Token] = []
    quotes: list[Token] = []
    for at, token in enumerate(state.tokens):
        tokens.append(token)
        if token.type == "blockquote_open":
            quotes.append(token)
        elif token.type == "blockquote_close":
            token.tag = quotes.pop().tag
        elif at >= 3 and state.tokens[at - 3].type == "blockquote_open":
            opening, text = state.tokens[at - 2], state.tokens[at - 1]
            if text.type == "inline" and (found := _CALLOUT.match(text.content)):
                text.content = text.content[found.end() :]
                # A rule under the title has made a heading of it.
                opening.type, token.type, opening.tag, token.tag = (
                    "paragraph_open",
                    "paragraph_close",
                    "p",
                    "p",
                )
                tokens[-3:] = [*_callout_title(quotes[-1], found), *(tokens[-3:] if text.content else ())]
    state.tokens[:] = tokens


def _callout_title(quote: Token, found: re.Match[str]) -> Iterator[Token]:
    quote.tag, tag = ("details", "summary") if found["fold"] else ("div", "p")
    quote.attrSet("class", f"markdown-alert markdown-alert-{found['kind'].lower()}")
    if found["fold"] == "+":
        quote.attrSet("open", "")
    yield Token("title_open", tag, 1, attrs={"class": "markdown-alert-title"})
    yield Token("inline", "", 0, content=found["title"].strip() or found["kind"].capitalize(), children=[])
    yield Token("title_close", tag, -1, block=True)


def _block_ids(state: StateCore) -> None:
    """Make a final `^id` the id of its block. On a line of its own, it marks the block before it."""
    blocks: list[Token] = []
    for token in state.tokens:
        if token.level == 0 and token.nesting >= 0 and token.map:
            blocks.append(token)
        if token.type == "inline" and (
            found := BLOCK_ID.search(token.content, max(0, len(token.content) - 200))
        ):
            token.content = token.content[: found.start()].rstrip()
            marked = blocks[-2] if not token.content and token.level == 1 and blocks[1:] else token
            marked.meta.setdefault("ids", []).append(anchor_id(f"^{found[1]}"))


def _nested_heading_ids(state: StateCore) -> None:
    """Give headings the ids that `Parent#Child` links lead to."""
    above: list[tuple[str, str]] = []
    used: set[str] = set()
    for at, token in enumerate(state.tokens):
        if token.type == "heading_open" and token.level == 0:
            words = (each.content for each in state.tokens[at + 1].children or () if each.type in _WORDS)
            name = heading_id("".join(words))
            above = [(tag, parent) for tag, parent in above if tag < token.tag]
            parents = [parent for _, parent in above]
            trails = (trail for size in range(len(parents)) for trail in combinations(parents, size + 1))
            ids = sorted({"/".join((*trail, name)) for trail in trails} - used)
            state.tokens[at + 1].meta.setdefault("ids", []).extend(ids)
            used.update(ids)
            above.append((token.tag, name))


def _anchors(state: StateCore) -> None:
    """Put an empty element before a token for each of its further ids."""
    tokens: list[Token] = []
    for token in state.tokens:
        spans = (f'<span id="{id_}"></span>' for id_ in token.meta.get("ids", ()))
        tokens += [*(Token("html_inline", "", 0, content=span) for span in spans), token]
    state.tokens[:] = tokens
