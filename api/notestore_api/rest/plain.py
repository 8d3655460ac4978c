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

from notestore.admission import authenticate_locally
from notestore.errors import busy
from notestore.library.routes import ROUTES
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.read_cache import read_encoded
from notestore.store import Store
from notestore_api.http.callers import ARRIVED, context_from, secret_in
from notestore_api.http.errors import EXPECTED, error_response
from notestore_api.http.inputs import check_json_values, json_fields
from notestore_api.http.json_replies import JsonReply
from notestore_api.metrics import Metrics
from notestore_api.rest.endpoint import REPLAYED, Endpoint
from notestore_api.rest.notes import json_reply
from notestore_api.rest.routes import ENDPOINTS

Answer = Callable[[Response], None]

_HEADERS = frozenset(
    b"accept accept-encoding accept-language authorization connection content-length content-type host"
    b" sec-fetch-mode traceparent user-agent".split()
)
_ACCEPTS = (None, b"*/*", b"application/json")
_CONTENT_TYPES = (None, b"application/json", b"application/json; charset=utf-8")
_ENDPOINTS = {each.method: each for each in ENDPOINTS if each.operation.name in ("read", "write", "edit")}
_PATH = compile_path(ROUTES["read"].path)[0]
_MOST_BYTES = 64 * 1024

log = logging.getLogger(__name__)


class PlainRequests:
    """Only for a store on one machine without a rate limit, since a cluster and a limit must be awaited."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._most_bytes = min(_MOST_BYTES, store.settings.max_body_bytes)

    def take(self, scope: Scope, body: bytes, answer: Answer) -> bool:
        """Whether `answer` has been called, or will be. If not, nothing has been changed."""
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
            return False
        store, operation, arrived = self._store, endpoint.operation, scope[ARRIVED]
        if isinstance(store.monitor, Metrics):
            answer = partial(_counted, store.monitor, operation.name, arrived, answer)
        try:
            secret = secret_in(headers.get(b"authorization", b"").decode("latin-1"))
            context = context_from(scope["client"], headers.get(b"user-agent", b"").decode("latin-1"))
            access = authenticate_locally(store, secret, found["workspace"], context, arrived)
            if not isinstance(operation, Mutation):
                access.caller.require(operation.role)
                answer(json_reply(read_encoded(access, found["path"])))
                return True
            check_json_values(body, store.settings)
            fields = json_fields(body)
            if fields.setdefault("path", path := found["path"]) != path or access.caller.role == "propose":
                return False
            future = operation.submit(access, request := operation.parse(fields))
        except Exception:
            return False
        # Until its work has started, a change can be withdrawn.
        timer = self._loop.call_later(store.settings.busy_seconds, future.cancel)

        def finish() -> None:
            timer.cancel()
            answer(_response(scope, endpoint, request, future))

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                self._loop.call_soon_threadsafe(finish)

        future.add_done_callback(wake)
        return True


def _response(scope: Scope, endpoint: Endpoint, request: object, future: Future[Outcome[Any]]) -> Response:
    try:
        reply, replayed, _ = future.result()
        status = 201 if endpoint.creates and endpoint.creates(request) else 200
        return JsonReply(endpoint.operation.replies.dump_json(reply), status, *[REPLAYED] * replayed)
    except Exception as error:
        if not (future.cancelled() or isinstance(error, EXPECTED)):
            log.exception("A request to %s failed", endpoint.operation.name)
        return error_response(Request(scope), busy() if future.cancelled() else error)


def _counted(metrics: Metrics, operation: str, arrived: float, answer: Answer, response: Response) -> None:
    metrics.answered(operation, response.status_code, time.monotonic() - arrived)
    answer(response)
