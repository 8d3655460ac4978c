"""A note as one reader sees it: its fields, one part of its body, and links that lead where they may."""

import hashlib
import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from markupsafe import Markup, escape
from pydantic import JsonValue

from notestore.errors import NotFound
from notestore.markdown import front_matter
from notestore.operations.link_targets import Mention, Target, targets
from notestore.store import Access
from notestore_api.web.addresses import Addresses, parent_of
from notestore_api.web.prose.renderer import Renderer
from notestore_api.web.prose.unlinked import ID_PREFIX, MAX_HTML_CHARS, WIKI, Address, Unlinked

PART_CHARS = 250_000

_MOST_LINKS = 20_000
# From the best place to cut a long note to the worst.
_BREAKS = ("\n\n#", "\n\r\n#", "\n\n", "\n\r\n", "\n", " ")
_REMOTE = re.compile(r"https?:|//", re.IGNORECASE)
_MARK = re.compile(r"([0-9]{1,6})-[0-9a-f]{16}")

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
    fields, source, parts = _part(text, part)
    unlinked = _renderer.render(source)
    if unlinked is None or len(unlinked.addresses) > _MOST_LINKS:
        return Document(fields, source, None, part, parts, 0)
    leads = _leads(set(unlinked.addresses), path, access)
    attributes = {
        address: _inside(address, leads[address], to, part) if address in leads else _outside(address, remote)
        for address in set(unlinked.addresses)
    }
    held = sum(1 for each in unlinked.addresses if each.image and _REMOTE.match(each.written))
    return Document(fields, source, _linked(unlinked, attributes), part, parts, held)


def embedded(text: str, path: str, access: Access, mark: str) -> str | None:
    """The attachment that the note shows as the image with this mark."""
    if not (found := _MARK.fullmatch(mark)):
        return None
    part = int(found[1])
    unlinked = _renderer.render(_part(text, part)[1])
    images = {each for each in unlinked.addresses if each.image} if unlinked else set()
    leads = _leads({each for each in images if _mark(each, part) == mark}, path, access)
    return next((each.path for each in leads.values() if each and each.kind == "attachment"), None)


def _mark(image: Address, part: int) -> str:
    """It outlasts edits around the image, and does not spell out where that is kept."""
    return f"{part}-{hashlib.sha256(image.written.encode()).hexdigest()[:16]}"


def _part(text: str, part: int) -> tuple[dict[str, JsonValue], str, int]:
    """The fields, that part of the body, and how many parts there are."""
    fields = front_matter.fields(text)
    body = front_matter.split(text)[1] if fields else text.removeprefix("\ufeff")
    cuts = list(pairwise(_cuts(body)))
    if not 1 <= part <= len(cuts):
        raise NotFound(f"The note has no part {part}.", hint=f"Its last part is {len(cuts)}.")
    return fields, body[slice(*cuts[part - 1])], len(cuts)


def _cuts(body: str) -> list[int]:
    cuts = [0]
    while (end := cuts[-1] + PART_CHARS) < len(body):
        found = (body.rfind(each, end - PART_CHARS // 2, end) for each in _BREAKS)
        cuts.append(next((at + 1 for at in found if at >= 0), end))
    return [*cuts, len(body)]


def _leads(addresses: set[Address], path: str, access: Access) -> dict[Address, Target | None]:
    """For those of the addresses that are within the workspace."""
    mentions = {address: mention for address in addresses if (mention := _mention(address))}
    if not mentions:
        return {}
    found = targets(access, folder=parent_of(path), mentions=list(mentions.values())).items
    return dict(zip(mentions, found, strict=True))


def _linked(unlinked: Unlinked, attributes: dict[Address, str]) -> Markup | None:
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


def _inside(address: Address, target: Target | None, to: Addresses, part: int) -> str:
    if address.image:
        src = to.image(target.path, _mark(address, part)) if target and target.kind == "attachment" else None
        return f'src="{escape(src)}" loading="lazy"' if src else "data-missing"
    if target is None or not (href := to.target(target)):
        return "data-missing"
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
