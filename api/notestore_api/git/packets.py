"""Git's framing: packets that start with their length, and the bands that share one stream."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from notestore.errors import InvalidRequest, NotestoreError

FLUSH = b"0000"
DATA, MESSAGES = b"\x01", b"\x02"

_LENGTH = re.compile(rb"[0-9a-fA-F]{4}")
_BAND_BYTES = 65515
_LINE_CHARS = 32_000


def packet(payload: bytes) -> bytes:
    return b"%04x%s" % (len(payload) + 4, payload)


def banded(band: bytes, data: bytes) -> bytes:
    return b"".join(packet(band + data[at : at + _BAND_BYTES]) for at in range(0, len(data), _BAND_BYTES))


def read_packet(stream: BinaryIO) -> tuple[bytes, bytes]:
    """The length as it was written, and the payload, which a flush or a delimiter does not have."""
    if _LENGTH.fullmatch(length := stream.read(4)):
        size = max(int(length, 16) - 4, 0)
        if len(payload := stream.read(size)) == size:
            return length, payload
    raise not_git()


def read_section(stream: BinaryIO) -> Iterator[bytes]:
    """The lines up to the next flush."""
    while (found := read_packet(stream))[0] != FLUSH:
        yield found[1].removesuffix(b"\n")


def not_git() -> NotestoreError:
    return InvalidRequest(
        "The body is not a request of git's protocol.", hint="Use git clone, fetch or push."
    )


def shown(line: str) -> str:
    """Git passes what we say straight to a terminal, so a file's name must not be able to steer it."""
    return "".join(map(_shown, line[:_LINE_CHARS]))


def _shown(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


def as_text(lines: Iterable[str]) -> bytes:
    return "".join(f"{shown(line)}\n" for line in lines).encode()
