"""Sending stored bytes: at the reader's pace, under a safe name, and never as a page of ours."""

import asyncio
import logging
import re
import threading
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import quote

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from notestore.errors import NotestoreError
from notestore.threads import in_thread
from notestore_api.http.errors import as_refusal
from notestore_api.http.negotiation import NO_SNIFF

BYTES = "application/octet-stream"

# A fixed list, not the system's: nothing is ever labelled as a page, a script or a style sheet.
_SHOWN = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".txt": "text/plain; charset=utf-8",
    ".webp": "image/webp",
}
# Opened by themselves these are saved. In an img, audio or video tag they work, and no script runs there.
_SAVED = {
    ".csv": "text/csv",
    ".flac": "audio/flac",
    ".heic": "image/heic",
    ".json": "application/json",
    ".m4a": "audio/mp4",
    ".mov": "video/quicktime",
    ".mp3": "audio/mpeg",
    ".mp4": "video/mp4",
    ".ogg": "audio/ogg",
    ".ogv": "video/ogg",
    ".opus": "audio/ogg",
    ".pdf": "application/pdf",
    ".svg": "image/svg+xml",
    ".tif": "image/tiff",
    ".tiff": "image/tiff",
    ".wav": "audio/wav",
    ".webm": "video/webm",
    ".zip": "application/zip",
}
_POWERLESS = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
_STALLED_SECONDS = 300

log = logging.getLogger(__name__)


def file_headers(path: str) -> dict[str, str]:
    file = PurePosixPath(path)
    suffix, plain_name = file.suffix.lower(), re.sub(r"[^\w .,()+#-]", "_", file.name, flags=re.ASCII)
    names = f"filename=\"{plain_name}\"; filename*=UTF-8''{quote(file.name, safe='')}"
    return NO_SNIFF | {
        "Content-Type": _SHOWN.get(suffix) or _SAVED.get(suffix, BYTES),
        "Content-Disposition": f"{'inline' if suffix in _SHOWN else 'attachment'}; {names}",
        "Content-Security-Policy": _POWERLESS,
    }


class Source(Protocol):
    def __next__(self) -> bytes: ...
    def close(self) -> None: ...


class Streamed(Response):
    """A failure before the first piece is an ordinary error. One after it breaks the connection.

    No thread waits for a slow reader, and the pieces are closed however the response ends.
    """

    def __init__(self, pieces: Source, status_code: int, headers: Mapping[str, str]) -> None:
        self.status_code = status_code
        self.background = None
        self.init_headers(headers)
        self._pieces = pieces
        self._guard = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gone = asyncio.create_task(_disconnection(receive))
        try:
            piece = None if scope["method"] == "HEAD" else await in_thread(self._next)
            await send(
                {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
            )
            await self._send_from(piece, send, gone)
        finally:
            gone.cancel()
            await in_thread(self._close)

    async def _send_from(self, piece: bytes | None, send: Send, gone: asyncio.Task[None]) -> None:
        try:
            while piece is not None:
                if gone.done():
                    return
                async with asyncio.timeout(_STALLED_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                piece = await in_thread(self._next)
            await send({"type": "http.response.body"})
        except TimeoutError:
            log.warning("A download was broken off: its reader took nothing for %d s.", _STALLED_SECONDS)
        except (NotestoreError, OSError) as error:
            log.error("A download was broken off: %s", as_refusal(error).message)

    def _next(self) -> bytes | None:
        with self._guard:
            return next(self._pieces, None)

    def _close(self) -> None:
        with self._guard:
            self._pieces.close()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
