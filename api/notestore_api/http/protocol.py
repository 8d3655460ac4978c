"""uvicorn's HTTP, with less work for a small request.

It notes when a request arrives, and offers it to the application's shortcut before a task is made for it.
It also sends a small reply in one piece, where uvicorn would write head and body apart, which costs a second
packet and wakes the client twice.
"""

import asyncio
import time
from functools import partial
from typing import Any, cast

from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from notestore_api.http.callers import ARRIVED
from notestore_api.http.json_replies import JsonReply

SHORTCUT = "notestore.shortcut"
"""Where in its lifespan's state an application may leave a function like `PlainRequests.take`."""

_MOST_HELD = 4096


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._joining = _JoiningTransport(transport, self.loop)
        self._shortcut = self.app_state.get(SHORTCUT)
        super().connection_made(cast(asyncio.Transport, self._joining))

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        # A request that waits behind another gets here once that is answered, and so sees what it wrote.
        cast("dict[str, object]", cycle.scope)[ARRIVED] = time.monotonic()
        if self._shortcut:
            # By then the body has been read, and so have the requests that can share a look at the keys.
            self.loop.call_soon(self._offer, cycle, app)
        else:
            super()._start_asgi_task(cycle, app)

    def _offer(self, cycle: RequestResponseCycle, app: Any) -> None:
        assert self._shortcut
        if cycle.more_body:
            super()._start_asgi_task(cycle, app)
        else:
            self._shortcut(cycle.scope, bytes(cycle.body), partial(self._answer, cycle, app))

    def _answer(self, cycle: RequestResponseCycle, app: Any, response: Response | None) -> None:
        """uvicorn checks each header, and deals with a client that is slow, gone or about to go."""
        is_ready = cycle.keep_alive and not (self.flow.write_paused or self.transport.is_closing())
        if not (is_ready and isinstance(response, JsonReply)):
            return super()._start_asgi_task(cycle, cast(Any, response) or app)
        head = b"\r\n".join(map(b": ".join, cycle.default_headers + response.raw_headers))
        self._joining.write_now(
            b"".join((STATUS_LINE[response.status_code], head, b"\r\n\r\n", response.body))
        )
        cycle.response_started = cycle.response_complete = True
        return self.on_response_complete()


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
            self.write_now(data)
        else:
            self._held = bytes(data)
            self._loop.call_soon(self._flush)

    def write_now(self, data: bytes) -> None:
        held, self._held = self._held, b""
        if not self.is_closing():
            self._transport.writelines((held, data))

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held:
            self.write_now(b"")
