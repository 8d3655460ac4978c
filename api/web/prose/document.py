"""A note as one reader sees it: its fields, one part of its body, and links that lead where they may."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from markupsafe import Markup, escape
from pydantic import JsonValue

from api.web.addresses import Addresses, parent_of
from api.web.prose.renderer import Renderer
from api.web.prose.unlinked import ID_PREFIX, MAX_HTML_CHARS, WIKI, Address, Unlinked
from notestore.errors import NotFound
from notestore.operations.targets import Mention, Target, targets
from notestore.store import Access
from notestore.text import front_matter

PART_CHARS = 250_000

_MOST_LINKS = 20_000
# From the best place to cut a long note to the worst.
_BREAKS = ("\n\n#", "\n\r\n#", "\n\n", "\n\r\n", "\n", " ")
_REMOTE = re.compile(r"https?:|//", re.IGNORECASE)

_renderer = Renderer()


class Document(NamedTuple):
    fields: dict[str, JsonValue]
    source: str
    html: Markup | None
    """None where the source must be shown as it is."""
    part: int
    parts: int
    remote_images: int
    """How many images of other sites it holds, whether or not they are shown."""


def document(
    text: str, path: str, access: Access, to: Addresses, *, part: int = 1, remote: bool = False
) -> Document:
    fields = front_matter.fields(text)
    body = front_matter.split(text)[1] if fields else text.removeprefix("\ufeff")
    cuts = list(pairwise(_cuts(body)))
    if not 1 <= part <= len(cuts):
        raise NotFound(f"The note has no part {part}.", hint=f"Its last part is {len(cuts)}.")
    source = body[slice(*cuts[part - 1])]
    unlinked = _renderer.render(source)
    if unlinked is None or len(unlinked.addresses) > _MOST_LINKS:
        return Document(fields, source, None, part, len(cuts), 0)
    html = _linked(unlinked, parent_of(path), access, to, remote)
    held = sum(1 for each in unlinked.addresses if each.image and _REMOTE.match(each.written))
    return Document(fields, source, html, part, len(cuts), held)


def _cuts(body: str) -> list[int]:
    cuts = [0]
    while (end := cuts[-1] + PART_CHARS) < len(body):
        found = (body.rfind(each, end - PART_CHARS // 2, end) for each in _BREAKS)
        cuts.append(next((at + 1 for at in found if at >= 0), end))
    return [*cuts, len(body)]


def _linked(unlinked: Unlinked, folder: str, access: Access, to: Addresses, remote: bool) -> Markup | None:
    mentions = {address: mention for address in set(unlinked.addresses) if (mention := _mention(address))}
    found = targets(access, folder=folder, mentions=list(mentions.values())).items if mentions else []
    leads = dict(zip(mentions, found, strict=True))
    attributes = {
        address: _inside(address, leads[address], to) if address in leads else _outside(address, remote)
        for address in set(unlinked.addresses)
    }
    if sum(len(attributes[address]) for address in unlinked.addresses) > MAX_HTML_CHARS:
        return None
    between = [*(attributes[address] for address in unlinked.addresses), ""]
    return Markup("".join(piece + each for piece, each in zip(unlinked.pieces, between, strict=True)))


def _mention(address: Address) -> Mention | None:
    with suppress(ValueError):
        parts = urlsplit(address.written)
        if parts.scheme in ("", WIKI) and parts.path and not parts.netloc:
            return Mention(name=unquote(parts.path), wiki=parts.scheme == WIKI)
    return None


def _inside(address: Address, target: Target | None, to: Addresses) -> str:
    if target is None or not (href := to.target(target)):
        return "data-missing"
    if address.image:
        return f'src="{escape(href)}" loading="lazy"' if target.kind == "attachment" else "data-missing"
    return f'href="{escape(href + _anchor(address))}"{" data-missing" if target.kind == "missing" else ""}'


def _outside(address: Address, remote: bool) -> str:
    written = escape(address.written)
    if address.image:
        if not _REMOTE.match(written):
            return "data-missing"
        return f'src="{written}" referrerpolicy="no-referrer"' if remote else f'data-remote="{written}"'
    if _REMOTE.match(written) or written.lower().startswith(("mailto:", "tel:")):
        return f'href="{written}"'
    return f'href="{_anchor(address) or "#"}"'


def _anchor(address: Address) -> str:
    name = address.written.partition("#")[2]
    return f"#{ID_PREFIX}{quote(unquote(name))}" if name else ""
