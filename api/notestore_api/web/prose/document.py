"""A note as one reader sees it: its fields, and one part of its body."""

import re
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from notestore.errors import NotFound
from notestore.markdown.front_matter import FieldsError, yaml_span
from notestore.markdown.note import ParsedNote
from notestore.store import Access
from notestore_api.web.addresses import Addresses
from notestore_api.web.prose.fields import field_value, with_links
from notestore_api.web.prose.linking import Linker, Source, as_shown, find_targets, image_mark
from notestore_api.web.prose.renderer import RENDERER

PART_CHARS = 250_000

# From the best place to cut a long note to the worst.
_BREAKS = ("\n\n#", "\n\r\n#", "\n\n", "\n\r\n", "\n", " ")
_MARK = re.compile(r"([0-9]{1,6})-[0-9a-f]{16}")


class Document(NamedTuple):
    fields: dict[str, Markup]
    fields_error: FieldsError | None
    faulty_fields: Markup | None
    """With `fields_error`, the front matter as it is written."""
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
    note, linker = as_shown(text, to), Linker(path, access, to, part=part, remote=remote)
    here, (body, parts) = Source(path, note), _part(note, part)
    fields, error = (note.front_matter.fields, note.front_matter.error) if part == 1 else ({}, None)
    shown = {name: linker.fill(field_value(name, value), here) or Markup() for name, value in fields.items()}
    faulty = linker.fill(with_links(text[slice(*yaml_span(text) or (0, 0))]), here) if error else None
    html = linker.fill(RENDERER.render(body), here)
    return Document(shown, error, faulty, body, html, part, parts, linker.remote_images)


def marked_image(text: str, path: str, access: Access, to: Addresses, mark: str) -> str | None:
    """The attachment that the note shows as the image with this mark."""
    if not (found := _MARK.fullmatch(mark)):
        return None
    part = int(found[1])
    unlinked = RENDERER.render(_part(as_shown(text, to), part)[0])
    images = {gap for gap in unlinked.gaps if gap.kind == "image"} if unlinked else set()
    targets = find_targets({gap for gap in images if image_mark(gap, part) == mark}, path, access)
    return next((each.path for each in targets.values() if each and each.kind == "attachment"), None)


def _part(note: ParsedNote, part: int) -> tuple[str, int]:
    """That part of the body, and how many parts there are."""
    body = note.text[note.body_start :]
    cuts = list(pairwise(_cuts(body)))
    if not 1 <= part <= len(cuts):
        raise NotFound(f"The note has no part {part}.", hint=f"Its last part is {len(cuts)}.")
    return body[slice(*cuts[part - 1])], len(cuts)


def _cuts(body: str) -> list[int]:
    cuts = [0]
    while (end := cuts[-1] + PART_CHARS) < len(body):
        found = (body.rfind(each, end - PART_CHARS // 2, end) for each in _BREAKS)
        cuts.append(next((at + 1 for at in found if at >= 0), end))
    return [*cuts, len(body)]
