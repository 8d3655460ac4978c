"""uvicorn's HTTP, made to note when a request arrives, and to send a small reply in one piece.

uvicorn writes a reply's head and body apart, which costs a second packet and wakes the client twice.
"""

import asyncio
import time
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from notestore_api.http.callers import ARRIVED

_MOST_HELD = 4096


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoiningTransport(transport, self.loop)))

    def on_headers_complete(self) -> None:
        # A request that waits behind another must also see what that one writes.
        if self.cycle is None or self.cycle.response_complete:
            cast("dict[str, object]", self.scope)[ARRIVED] = time.monotonic()
        super().on_headers_complete()


class _JoiningTransport:
    """Holds a small write back until the next, or until the event loop comes round."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._held = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._held or len(data) > _MOST_HELD:
            held, self._held = self._held, b""
            self._transport.writelines((held, data))
        else:
            self._held = bytes(data)
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self.write(b"")
