"""Attachments as raw bytes. The web pages serve theirs through `serve_attachment` too."""

import re
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from notestore.errors import Corrupt, InvalidRequest
from notestore.git.streaming import PIECE_BYTES, SMALL_BYTES, Pieces, read_blob
from notestore.operations.attachments import (
    Rehearsed,
    Spool,
    Upload,
    delete_file,
    find_attachment,
    rehearse_upload,
    upload,
)
from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.http.downloads import BYTES, Streamed, file_headers
from notestore_api.http.errors import error_response
from notestore_api.http.inputs import Body, add_field
from notestore_api.rest.endpoint import Endpoint, is_unchanged, reply_response
from notestore_api.running import run, written

_ONE_RANGE = re.compile(r"bytes=(?:(\d{1,30})-(\d{0,30})|-(\d{1,30}))", re.ASCII | re.IGNORECASE)


async def serve_attachment(request: Request, access: Access, fields: dict[str, object]) -> Response:
    """`fields` has path, and may have at, seq and id."""
    found = (await run(find_attachment, access, find_attachment.parse(fields))).reply
    size, etag = found.blob.size, f'"{found.revision}-{found.blob.oid}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache", "Accept-Ranges": "bytes"}
    headers |= {"Note-Revision": str(found.revision), "Note-Id": found.id}
    if is_unchanged(request, etag):
        return Response(status_code=304, headers=headers)
    if (span := _span(request, size, etag)) is not None:
        if not span:
            return _unsatisfiable(request, size)
        headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    headers |= file_headers(found.path) | {"Content-Length": str(len(span) if span else size)}

    def pieces() -> Pieces:
        try:
            yield from read_blob(access.workspace.repository, found.blob, span)
        except Corrupt:
            # A rewrite may have removed it since it was found, and that is no damage.
            find_attachment(access, path=found.path, id=found.id, seq=found.revision)
            raise

    return Streamed(pieces(), 206 if span else 200, headers)


def _span(request: Request, size: int, etag: str) -> range | None:
    """None for the whole file, which is also the answer to several ranges or to a malformed one."""
    asked = _ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if not asked or request.method != "GET" or request.headers.get("if-range", etag) != etag:
        return None
    first, last, tail = asked.groups()
    if tail:
        return range(max(0, size - int(tail)), size) if size else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(size, int(last) + 1) if last else size)


def _unsatisfiable(request: Request, size: int) -> Response:
    message = f"The range holds none of the file's {size:,} bytes."
    response = error_response(request, InvalidRequest(message, hint="Count bytes from 0.", size=size))
    response.status_code = 416
    response.headers["Content-Range"] = f"bytes */{size}"
    return response


async def _receive_attachment(request: Request, access: Access, fields: dict[str, object]) -> Response:
    _require_bare_bytes(request)
    spool = Spool(access.store)
    add_field(fields, "body", spool)
    parsed = upload.parse(fields)
    if not 0 <= int(request.headers.get("content-length", -1)) <= SMALL_BYTES:
        with suppress(Rehearsed):
            await written(access, rehearse_upload(access, parsed))
    try:
        await _fill(spool, request, access.store.settings.max_attachment_bytes)
        outcome = await run(upload, access, parsed)
    finally:
        await in_thread(spool.close)
    return await reply_response(request, upload, outcome, created=_creates(parsed))


async def _fill(spool: Spool, request: Request, limit: int) -> None:
    arrived = bytearray()
    async for chunk in Body(request, limit):
        arrived += chunk
        if len(arrived) >= PIECE_BYTES:
            await in_thread(spool.write, bytes(arrived))
            arrived.clear()
    await in_thread(spool.write, bytes(arrived))
    await in_thread(spool.seal)


def _require_bare_bytes(request: Request) -> None:
    """Each of these would be stored as if it were the file."""
    headers = request.headers
    if headers.get("content-type", "").lower().startswith("multipart/form-data"):
        problem = "a form"
    elif headers.get("content-encoding", "identity").lower() != "identity":
        problem = "sent with a Content-Encoding"
    elif "content-range" in headers:
        problem = "only a part of the file"
    else:
        return
    hint = "Send all of the file's bytes and nothing else, as curl -T FILE does."
    raise InvalidRequest(f"The body is {problem}.", hint=hint)


def _creates(request: Upload) -> bool:
    return not request.base_revision


ENDPOINTS = [
    Endpoint(find_attachment, handler=serve_attachment, gives=("*/*",)),
    Endpoint(upload, creates=_creates, handler=_receive_attachment, accepts=BYTES),
    Endpoint(delete_file),
]
