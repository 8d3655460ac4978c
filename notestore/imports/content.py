"""From the bytes of a file to what is stored."""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

import webencodings

from notestore.change import Blob
from notestore.control.fingerprints import Fingerprint, Recogniser
from notestore.errors import InvalidRequest, TooLarge
from notestore.git.pack import ObjectType, blob_of, entry_header, pack_header
from notestore.imports.entries import Entry
from notestore.paths import kind_of
from notestore.settings import Settings

_PLAIN_LINE_END = re.compile(rb"(?<!\0)\n(?!\0)")


class Content(NamedTuple):
    blob: Blob
    held: bytes | Path
    """Its bytes, or a pack that has them."""
    raw: Blob | None = None
    """What the source has, where decoding made something else of it."""
    screened: frozenset[Fingerprint] = frozenset()
    """For a pack, the redactions that its bytes were checked against."""


def check_encoding(label: str | None) -> str | None:
    """The encoding's standard name."""
    if label is None:
        return None
    found = webencodings.lookup(label) if label.isascii() else None
    if found is None or found.name == "replacement":
        raise InvalidRequest(
            f"{label[:80]!a} is not an encoding that can be read.",
            hint="Use a name that browsers know, such as windows-1252, shift_jis, gbk or utf-16le.",
        )
    return str(found.name)


def too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"It is larger than the limit of {limit:,} bytes.",
        hint="Split it, or raise NOTESTORE_MAX_NOTE_BYTES or NOTESTORE_MAX_ATTACHMENT_BYTES.",
        limit=limit,
    )


def load(file: str, entry: Entry, encoding: str | None, settings: Settings) -> Content:
    if kind_of(file) == "attachment":
        raw = entry.read(settings.max_attachment_bytes)
        return Content(blob_of(raw), raw)
    limit = settings.max_note_bytes
    try:
        # The limit is on the text as UTF-8. UTF-16 can take twice the room, and its mark.
        raw = entry.read(2 * limit + 2)
        data = webencodings.decode(raw, encoding or "utf-8", errors="strict")[0].encode()
    except TooLarge:
        raise too_large(limit) from None
    except UnicodeDecodeError as error:
        raise InvalidRequest(
            f"It is not {encoding or 'UTF-8'} text, at byte {error.start}."
            if error.object == raw
            else "It is not in the encoding that its byte order mark names.",
            hint="Save it as UTF-8, or name its encoding, as in --encoding windows-1252.",
        ) from None
    # UTF-16 has a NUL beside every line end. A stray one, as from a pasted log, is text like any other.
    if b"\0" in data and not _PLAIN_LINE_END.search(data) and encoding != "utf-8":
        raise InvalidRequest(
            "It holds NUL characters, as UTF-16 and UTF-32 do when they are read as something else.",
            hint="Save it as UTF-8, or use --encoding utf-16le. To keep the NULs, use --encoding utf-8.",
        )
    if len(data) > limit:
        raise too_large(limit)
    return Content(blob_of(data), data, None if data == raw else blob_of(raw))


def without_redacted(file: str, content: Content, redacted: Recogniser) -> Content:
    """Replace redacted text in a note. Refuse a file from which it cannot be taken out."""
    if isinstance(content.held, bytes):
        data = content.held
    else:
        data = b"" if redacted.fingerprints <= content.screened else _unpacked(content.held, content.blob)
    if redacted.is_removed_blob(content.blob.oid, data) or (kind_of(file) != "note" and redacted.is_in(data)):
        raise InvalidRequest("Its content was redacted here.", hint="Remove it from the source too.")
    if kind_of(file) == "note" and (clean := redacted.clean(data)) != data:
        return Content(blob_of(clean), clean)
    return content


def _unpacked(pack: Path, blob: Blob) -> bytes:
    start = len(pack_header(1) + entry_header(ObjectType.BLOB, blob.size))
    return zlib.decompressobj().decompress(memoryview(pack.read_bytes())[start:])


def cleaned(redacted: Recogniser, text: str) -> str:
    return redacted.clean(text.encode()).decode()
