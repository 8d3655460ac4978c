"""A request's body as git meant it: it gzips some, and sends others in chunks of no stated length."""

import zlib
from collections.abc import AsyncIterator

from starlette.requests import Request

from notestore.errors import InvalidRequest
from notestore.settings import MIB
from notestore.threads import in_thread


async def body_chunks(request: Request) -> AsyncIterator[bytes]:
    """No chunk is large, however well it was compressed. The limit on their sum is the caller's."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        async for chunk in request.stream():
            yield chunk
        return
    if encoding not in ("gzip", "x-gzip"):
        raise _not_gzip()
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    async for chunk in request.stream():
        while chunk:
            if inflater.eof:
                raise _not_gzip()
            try:
                yield await in_thread(inflater.decompress, chunk, MIB)
            except zlib.error:
                raise _not_gzip() from None
            chunk = inflater.unconsumed_tail
    if not inflater.eof:
        raise _not_gzip()


def _not_gzip() -> InvalidRequest:
    return InvalidRequest("The body's encoding cannot be read.", hint="Send it plain, or as one gzip stream.")
