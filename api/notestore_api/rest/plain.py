"""Reading, writing and editing a note in the plainest way, without the layers of ASGI.

Those layers, with their task, would cost such a request about as much as all its other HTTP work. The
key check and the operations are the same. A request that has anything more to it, or that is refused before
it is submitted, is left to them untouched, so only they need know what a header or a query means.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Scope

from notestore.admission import authenticate_locally, check_in_cluster
from notestore.errors import Busy, busy
from notestore.library.routes import ROUTES
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.read_cache import read_encoded
from notestore.store import Access, Store
from notestore_api.http.callers import ARRIVED, context_from, secret_in
from notestore_api.http.errors import EXPECTED, error_response
from notestore_api.http.inputs import check_json_values, json_fields
from notestore_api.http.json_replies import JsonReply
from notestore_api.metrics import Metrics
from notestore_api.rest.endpoint import REPLAYED, Endpoint
from notestore_api.rest.notes import json_reply
from notestore_api.rest.routes import ENDPOINTS

Answer = Callable[[Response | None], None]
"""None leaves the request to the application. Nothing has been changed then."""

_HEADERS = frozenset(
    b"accept accept-encoding accept-language authorization connection content-length content-type host"
    b" sec-fetch-mode traceparent user-agent".split()
)
_ACCEPTS = (None, b"*/*", b"application/json")
_CONTENT_TYPES = (None, b"application/json", b"application/json; charset=utf-8")
_ENDPOINTS = {each.method: each for each in ENDPOINTS if each.operation.name in ("read", "write", "edit")}
_PATH = compile_path(ROUTES["read"].path)[0]
_MOST_BYTES = 64 * 1024
_ANSWER_SECONDS = 0.1

log = logging.getLogger(__name__)


class PlainRequests:
    """Not for a store with a rate limit, which takes a thread, or with CORS, which adds to every reply."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._most_bytes = min(_MOST_BYTES, store.settings.max_body_bytes)
        self._waiting: set[Future[Outcome[Any]]] = set()

    def take(self, scope: Scope, body: bytes, answer: Answer) -> None:
        """Call `answer` once, now or later."""
        headers = dict(scope["headers"])
        if not (
            (endpoint := _ENDPOINTS.get(scope["method"]))
            and (found := _PATH.match(scope["path"]))
            and not scope["query_string"]
            and "\ufffd" not in scope["path"]
            and len(body) <= self._most_bytes
            and len(headers) == len(scope["headers"])
            and _HEADERS.issuperset(headers)
            and headers.get(b"accept") in _ACCEPTS
            and headers.get(b"content-type") in _CONTENT_TYPES
        ):
            return answer(None)
        store, arrived = self._store, scope[ARRIVED]
        if isinstance(store.monitor, Metrics):
            answer = partial(_counted, store.monitor, endpoint.operation.name, arrived, answer)
        secret = secret_in(headers.get(b"authorization", b"").decode("latin-1"))
        context = context_from(scope["client"], headers.get(b"user-agent", b"").decode("latin-1"))
        serve = partial(self._serve, scope, endpoint, found["path"], body, answer)
        if store.cluster is None:
            return serve(partial(authenticate_locally, store, secret, found["workspace"], context, arrived))
        if (check := check_in_cluster(store, secret, found["workspace"], context)) is None:
            return answer(None)

        def go_on(asked: asyncio.Future[Any]) -> None:
            # The application would wait as long again for a database that is away.
            if isinstance(error := asked.exception(), Busy):
                return answer(error_response(Request(scope), error))
            return serve(check.access)

        return check.asked.add_done_callback(go_on)

    async def withdraw(self) -> None:
        """Once the server has stopped waiting for requests: refuse the changes that have not started."""
        if [future for future in self._waiting if future.cancel()]:
            await asyncio.sleep(_ANSWER_SECONDS)

    def _serve(
        self,
        scope: Scope,
        endpoint: Endpoint,
        path: str,
        body: bytes,
        answer: Answer,
        admit: Callable[[], Access | None],
    ) -> None:
        operation, settings = endpoint.operation, self._store.settings
        response = future = None
        # The application meets the same refusal, and knows which of several comes first.
        with suppress(Exception):
            if access := admit():
                access.caller.require(operation.role)
                if not isinstance(operation, Mutation):
                    response = json_reply(read_encoded(access, path))
                elif access.caller.role != "propose":
                    check_json_values(body, settings)
                    if (fields := json_fields(body)).setdefault("path", path) == path:
                        future = operation.submit(access, request := operation.parse(fields))
        if future is None:
            return answer(response)
        # Until its work has started, a change can be withdrawn.
        timer = self._loop.call_later(settings.busy_seconds, future.cancel)
        self._waiting.add(future)

        def finish() -> None:
            timer.cancel()
            self._waiting.discard(future)
            answer(_response(scope, endpoint, request, future))

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                self._loop.call_soon_threadsafe(finish)

        return future.add_done_callback(wake)


def _response(scope: Scope, endpoint: Endpoint, request: object, future: Future[Outcome[Any]]) -> Response:
    try:
        reply, replayed, _ = future.result()
        status = 201 if endpoint.creates and endpoint.creates(request) else 200
        return JsonReply(endpoint.operation.replies.dump_json(reply), status, *[REPLAYED] * replayed)
    except Exception as error:
        if not (future.cancelled() or isinstance(error, EXPECTED)):
            log.exception("A request to %s failed", endpoint.operation.name)
        return error_response(Request(scope), busy() if future.cancelled() else error)


def _counted(
    metrics: Metrics, operation: str, arrived: float, answer: Answer, response: Response | None
) -> None:
    if response:
        metrics.answered(operation, response.status_code, time.monotonic() - arrived)
    answer(response)
