"""Answering the very same read again from memory, while nothing that it depends on has changed.

That is the branch, the control database, and the key's expiry. The first two are looked at for every
request, so a write or a revocation in any process counts at once.
"""

from typing import NamedTuple

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from notestore.cache import Cache
from notestore.errors import Corrupt
from notestore.settings import MIB
from notestore.storage.log import Log
from notestore.store import Access, Store
from notestore_api.http.errors import OPERATION
from notestore_api.http.negotiation import JSON, MARKDOWN, TEXT, preferred

_OFFER = "notestore.repeatable"
_DECIDING = frozenset([b"authorization", b"accept", b"if-none-match"])
_LARGEST = 64 * 1024
_LONGEST = 60_000
"""After this many milliseconds a read goes the whole way again, and so counts as a use."""


class _Basis(NamedTuple):
    log: Log
    tip: str
    since: int
    until: int


class _Kept(NamedTuple):
    control: tuple[int, ...]
    basis: _Basis
    messages: list[Message]
    size: int


def offer(request: Request, access: Access) -> None:
    """Call it just before a read, to let the reply be repeated."""
    # The text form has a new first line each time.
    if _OFFER not in request.scope or preferred(request, JSON, TEXT, MARKDOWN) == TEXT:
        return
    log, since = access.workspace.repository.log, access.admitted
    tip = log.head()
    # While a writer publishes, a read may still be of the commit before.
    if not log.is_publishing():
        request.scope[_OFFER] = _Basis(
            log, tip, since, min(since + _LONGEST, access.expires or since + _LONGEST)
        )


class RepeatedReads:
    """Middleware. A request that it answers is not counted against a rate limit."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self._app = app
        self._store = store
        self._kept: Cache[tuple[object, ...], _Kept] = Cache(16 * MIB, lambda kept: kept.size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["query_string"] or "/notes/" not in scope["path"]:
            await self._app(scope, receive, send)
            return
        asked = (scope["raw_path"], *[header for header in scope["headers"] if header[0] in _DECIDING])
        control = self._store.control.version()
        if (kept := self._kept.get(asked)) and kept.control == control and self._holds(kept.basis):
            scope[OPERATION] = "read"
            for message in kept.messages:
                await send(message)
            return
        messages: list[Message] = []

        async def keeping(message: Message) -> None:
            if scope[_OFFER]:
                messages.append(message)
            await send(message)

        scope[_OFFER] = None
        await self._app(scope, receive, keeping)
        if messages and messages[0]["status"] in (200, 304):
            size = 2048 + len(messages[-1]["body"]) + sum(map(len, map(repr, asked)))
            if size < _LARGEST:
                self._kept.put(asked, _Kept(control, scope[_OFFER], messages, size))

    def _holds(self, basis: _Basis) -> bool:
        try:
            return basis.since <= self._store.clock() < basis.until and basis.log.head() == basis.tip
        except (Corrupt, OSError):
            return False
