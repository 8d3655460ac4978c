"""Filling the gaps of rendered HTML for one reader: links, images, tags and embedded notes."""

import hashlib
import re
import textwrap
import time
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup, escape

from notestore.errors import NotFound
from notestore.markdown.comments import without_comments
from notestore.markdown.note import ParsedNote, tag_key
from notestore.operations.link_targets import Mention, Target, targets
from notestore.store import Access
from notestore_api.web.addresses import Addresses, SharedAddresses, name_of, parent_of
from notestore_api.web.prose.renderer import RENDERER
from notestore_api.web.prose.unlinked import MAX_HTML_CHARS, Gap, Unlinked, anchor_id, plain_id

_MAX_LINKS = 20_000
_MAX_EMBEDS = 100
_MAX_EMBED_DEPTH = 4
_MAX_EMBEDDED_CHARS = 250_000
_MAX_READ_CHARS = 8_000_000
"""Of the notes that embeds are taken from, each of which is parsed whole."""
_EMBEDDING_SECONDS = 10

IDS = "in-note-"
"""Keeps a note's ids apart from the page's."""
_REMOTE = re.compile(r"https?:|//", re.IGNORECASE)
_FOOTNOTE = re.compile(r"fn(ref)?[0-9:]+")
_TOO_MUCH = "It is too much to show here."

Span = tuple[int, int]


class Source(NamedTuple):
    """The note that some HTML was rendered from."""

    path: str
    note: ParsedNote
    ids: str = IDS
    """What its ids start with. Each embed has its own."""
    embeds: tuple[tuple[str, Span], ...] = ()
    """For embedded text, the embeds that led to it."""


def as_shown(text: str, to: Addresses) -> ParsedNote:
    """A view link's visitor gets no comments. They go first, so that no cut or limit can bare them."""
    return ParsedNote(without_comments(text) if isinstance(to, SharedAddresses) else text)


def find_targets(gaps: set[Gap], path: str, access: Access) -> dict[Gap, Target | None]:
    """What those of the gaps lead to that name something in the workspace."""
    inside = [gap for gap in gaps if gap.kind not in ("tag", "id") and gap.name and not gap.external]
    if not inside:
        return {}
    mentions = [Mention(name=gap.name, wiki=gap.wiki, embed=gap.kind != "link") for gap in inside]
    return dict(zip(inside, targets(access, folder=parent_of(path), mentions=mentions).items, strict=True))


def image_mark(image: Gap, part: int) -> str:
    """Names an image within a note. It outlasts edits around the image, and does not reveal its path."""
    return f"{part}-{hashlib.sha256(f'{image.wiki:d}{image.name}'.encode()).hexdigest()[:16]}"


class Linker:
    """Serves one page, whose limits all of its embeds share."""

    def __init__(self, path: str, access: Access, to: Addresses, *, part: int, remote: bool) -> None:
        self.remote_images = 0
        self._access, self._to, self._part, self._remote = access, to, part, remote
        self._path = path
        self._notes: dict[str, ParsedNote] = {}
        self._links = self._embeds = self._embedded_chars = self._html_chars = 0
        self._deadline = time.monotonic() + _EMBEDDING_SECONDS

    def fill(self, unlinked: Unlinked | None, source: Source) -> Markup | None:
        """None if the text could not be rendered, or would take the page past a limit."""
        if unlinked is None:
            return None
        links = self._links + sum(gap.kind != "id" for gap in unlinked.gaps)
        if links > _MAX_LINKS:
            return None
        found = find_targets(distinct := set(unlinked.gaps), source.path, self._access)
        attributes = {gap: self._attribute(gap, found.get(gap), source) for gap in distinct}
        chars = sum(map(len, unlinked.pieces)) + sum(len(attributes[gap]) for gap in unlinked.gaps)
        if self._html_chars + chars > MAX_HTML_CHARS:
            return None
        self._links, self._html_chars = links, self._html_chars + chars
        html = [unlinked.pieces[0]]
        for gap, piece in zip(unlinked.gaps, unlinked.pieces[1:], strict=True):
            self.remote_images += gap.kind == "image" and gap.external and bool(_REMOTE.match(gap.name))
            filled = attributes[gap]
            html += [
                self._embed(gap, found.get(gap), filled, source) if gap.kind == "embed" else filled,
                piece,
            ]
        return Markup("".join(html))

    def _attribute(self, gap: Gap, target: Target | None, source: Source) -> str:
        if gap.kind == "id":
            return f'id="{escape(source.ids + gap.name)}"'
        if gap.kind == "tag":
            href = self._to.tag(tag_key(gap.name))
            return f'href="{escape(href)}" data-tag' if href else "data-tag"
        if gap.kind == "image":
            return self._image(gap, target)
        if gap.external:
            return f'href="{escape(gap.name)}"'
        if not gap.name:
            return self._within(gap, source)
        if target is None or not (href := self._to.target(target)):
            return "data-missing"
        # In a file such as a PDF, the anchor is the file's own affair.
        anchor = f"#{quote(gap.anchor, '=&')}" if target.kind == "attachment" else _fragment(gap, IDS)
        missing = " data-missing" if target.kind == "missing" else ""
        return f'href="{escape(href + (anchor if gap.anchor else ""))}"{missing}'

    def _within(self, gap: Gap, source: Source) -> str:
        """A link to a place in its own note. An embed may hold only a part of that note."""
        if source.embeds and not _FOOTNOTE.fullmatch(gap.anchor):
            page = self._to.target(Target(path=source.path, kind="note")) or ""
            return f'href="{escape(page + _fragment(gap, IDS))}"'
        return f'href="{_fragment(gap, source.ids)}"'

    def _image(self, gap: Gap, target: Target | None) -> str:
        if gap.external and _REMOTE.match(gap.name):
            src = escape(gap.name)
            return f'src="{src}" referrerpolicy="no-referrer"' if self._remote else f'data-remote="{src}"'
        if (
            target
            and target.kind == "attachment"
            and (shown := self._to.image(target.path, image_mark(gap, self._part)))
        ):
            return f'src="{escape(shown)}" loading="lazy"'
        return "data-missing"

    def _embed(self, gap: Gap, target: Target | None, attribute: str, source: Source) -> str:
        """The note in a box, or else a link. What the reader could not open is never read."""
        link = f"<a {attribute}>{escape(gap.label)}</a>"
        if gap.name and not (target and target.kind == "note" and self._to.target(target)):
            return link
        path = target.path if target else source.path
        self._embeds += 1
        if (
            self._embeds > _MAX_EMBEDS
            or len(source.embeds) >= _MAX_EMBED_DEPTH
            or time.monotonic() > self._deadline
        ):
            return _remarked(link, _TOO_MUCH)
        try:
            note = source.note if path == source.path else self._read(path)
        except NotFound:
            return link
        if note is None:
            return _remarked(link, _TOO_MUCH)
        if not (span := note.anchored(gap.anchor) if gap.anchor else (note.body_start, len(note.text))):
            return _remarked(
                link, f"{name_of(path)} has no such {'block' if gap.anchor[0] == '^' else 'heading'}."
            )
        if (path, span) in source.embeds or (not gap.anchor and path == self._path):
            return _remarked(link, "It would be shown inside itself.")
        html = None
        if self._embedded_chars + span[1] - span[0] <= _MAX_EMBEDDED_CHARS:
            self._embedded_chars += len(text := _excerpt(note, span, block=gap.anchor.startswith("^")))
            inner = Source(path, note, f"embed-{self._embeds}-", (*source.embeds, (path, span)))
            html = self.fill(RENDERER.render(text), inner) if len(text) <= _MAX_EMBEDDED_CHARS else None
        if html is None:
            return _remarked(link, _TOO_MUCH)
        return f'<div class="embed"><p class="embed-title">{link}</p>{html}</div>'

    def _read(self, path: str) -> ParsedNote | None:
        if path not in self._notes and sum(len(each.text) for each in self._notes.values()) < _MAX_READ_CHARS:
            text = self._access.read(lambda view: view.text(view.find_live(view.file(path))))
            self._notes[path] = as_shown(text, self._to)
        return self._notes.get(path)


def _excerpt(note: ParsedNote, span: Span, *, block: bool) -> str:
    """A span of a note as a text of its own, with the link definitions and footnotes from outside it."""
    text, definitions = note.text[slice(*span)], []
    if "]" in text and span != (note.body_start, len(note.text)):
        for each in note.blocks:
            line = max(note.body_start, note.text.rfind("\n", 0, each.start) + 1)
            footnote = each.depth and note.text.startswith("[^", line)
            if (footnote or each.kind == "definition") and not span[0] <= each.start < span[1]:
                definitions.append(note.text[line if footnote else each.start : each.end] + "\n\n")
    # An item of an inner list is indented so far that it would be code.
    return "".join(definitions) + (textwrap.dedent(text) if block else text)


def _fragment(gap: Gap, ids: str) -> str:
    """A Markdown link may spell an id itself, or as Obsidian does, the heading's text."""
    spelled = not gap.wiki and not re.search(r"[\s#^]", gap.anchor)
    return f"#{ids}{quote((plain_id if spelled else anchor_id)(gap.anchor))}" if gap.anchor else "#"


def _remarked(link: str, why: str) -> str:
    return f'{link} <span class="embed-remark">{escape(why)}</span>'
