"""Clone and fetch: reading the ids in a request, and passing what the library allows on to git."""

import re
from contextlib import ExitStack
from io import BytesIO
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from notestore.errors import NotFound, TooLarge
from notestore.fetch import vetted_fetch
from notestore.settings import MIB
from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.git.bodies import body_chunks
from notestore_api.git.packets import FLUSH, MESSAGES, as_text, banded, not_git, packet, read_packet
from notestore_api.git.upload_pack import UploadPack

_BODY_BYTES = 4 * MIB
"""Room for 80,000 commits in one round of negotiation."""

_GUARDED = (b"want", b"have", b"shallow", b"command")
_NAMED = re.compile(rb"(?:want|have|shallow) ([0-9a-f]{40})(?:[ \n].*)?", re.DOTALL)
_COMMANDS = (b"command=ls-refs", b"command=fetch")
_TAGS_TOO = b"include-tag"
_UNKNOWN = b"f" * 40


class _Line(NamedTuple):
    length: bytes
    text: bytes
    oid: str | None
    """The object that it names."""


async def advertise(request: Request, access: Access) -> Response:
    version = _version(request)
    opening = b"" if version == 2 else packet(b"# service=git-upload-pack\n") + FLUSH
    # Git would show a workspace whose ref is damaged as an empty one. A read names the damage.
    await in_thread(access.read, lambda view: None)
    return UploadPack(access.workspace.repository.path, version, None, opening=opening)


async def answer(request: Request, access: Access) -> Response:
    body = bytearray()
    async for chunk in body_chunks(request):
        body += chunk
        if len(body) > _BODY_BYTES:
            raise TooLarge(
                f"The request is over {_BODY_BYTES:,} bytes.", hint="Clone afresh.", limit=_BODY_BYTES
            )
    return await in_thread(_vetted, access, _version(request), bytes(body))


def _version(request: Request) -> int:
    return 2 if "version=2" in request.headers.get("git-protocol", "").split(":") else 0


def _vetted(access: Access, version: int, body: bytes) -> Response:
    lines = _parse(body)
    wanted = [line.oid for line in lines if line.oid and line.text.startswith(b"want")]
    in_clone = {line.oid for line in lines if line.oid and not line.text.startswith(b"want")}
    with ExitStack() as held:
        try:
            fetch = held.enter_context(vetted_fetch(access, wanted, in_clone))
        except NotFound as error:
            return Response(packet(f"ERR {error.message} {error.hint}".encode()))
        opening = b""
        if fetch.advice and any(line.text.rstrip() == b"sideband-all" for line in lines):
            # Some versions of git drop the last line break here, and then never print that line.
            opening = banded(MESSAGES, as_text([*fetch.advice, ""]))
        request = b"".join(_harmless(line, fetch.known) for line in lines)
        return UploadPack(fetch.repository, version, request, opening=opening, held=held.pop_all())


def _parse(body: bytes) -> list[_Line]:
    stream = BytesIO(body)
    lines: list[_Line] = []
    while stream.tell() < len(body) or not lines:
        length, text = read_packet(stream)
        found = _NAMED.fullmatch(text)
        if text.startswith(_GUARDED) and not found and text.removesuffix(b"\n") not in _COMMANDS:
            raise not_git()
        lines.append(_Line(length, text, found[1].decode() if found else None))
    return lines


def _harmless(line: _Line, known: set[str]) -> bytes:
    if line.oid and line.oid not in known:
        # Git would send the parents of such a commit, or deltas against its files. To leave the line out
        # would change the kind of request, so it names a commit that nobody has.
        return line.length + line.text.replace(line.oid.encode(), _UNKNOWN, 1)
    if _TAGS_TOO in line.text:
        # We make no tags, and those that an operator makes are not ours to hand out.
        return b"" if line.text.startswith(_TAGS_TOO) else packet(line.text.replace(_TAGS_TOO, b"-"))
    return line.length + line.text
