"""The client of a workspace on a server, over REST."""

import io
import json
import random
import re
import secrets
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python

from notestore import errors, hints
from notestore.errors import Busy, InvalidPath, InvalidRequest, NotestoreError, RateLimited, Unauthorized
from notestore.git.streaming import PIECE_BYTES
from notestore.library.client import Client, Downloaded, Reply
from notestore.library.routes import OWN_WORKSPACE, ROUTES
from notestore.model import Model
from notestore.operations.activity import follow
from notestore.operations.attachments import Spool, find_attachment, upload
from notestore.operations.entries import Event
from notestore.operations.models import Written
from notestore.operations.operation import Operation, Outcome, Query
from notestore.store import Access

T = TypeVar("T")

_ERRORS = {kind.code: kind for kind in NotestoreError.__subclasses__() if kind.__module__ == errors.__name__}
_PLACEHOLDER = re.compile(r"\{(\w+)(:any)?\}")
_CONNECT_SECONDS = 10
# The server sends a comment every 15 seconds, so a stream that is silent for this long is dead.
_SILENT_SECONDS = 40
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class Unreachable(Busy):
    """No answer came from a notestore server. `details["sent"]` is false if the request never left."""


class RemoteClient(Client):
    def __init__(
        self,
        url: str,
        key: str,
        workspace: str | None = None,
        *,
        timeout: float = 120,
        retry_seconds: float = 30,
        agent_run: str | None = None,
    ) -> None:
        """With `agent_run`, the server treats the caller as an MCP agent whose writes have that run."""
        self.url = _checked_url(url)
        self._workspace = workspace or OWN_WORKSPACE
        self._retry_seconds = retry_seconds
        self._closed = threading.Event()
        self._listening: set[socket.socket] = set()
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {_checked_key(key)}", "User-Agent": "notestore"},
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        )
        if agent_run:
            self._http.headers["Notestore-Agent-Run"] = agent_run

    def run(
        self,
        operation: Operation[Access, Any, Reply],
        fields: Mapping[str, object],
        *,
        python_names: bool = False,
    ) -> Outcome[Reply]:
        sent = _json_fields(operation.parse(fields, python_names=python_names), fields)
        method, url = self._address(operation.name, sent)
        repeatable = "idempotency_key" in operation.request.model_fields
        if repeatable and sent.get("idempotencyKey") is None:
            sent["idempotencyKey"] = secrets.token_hex(16)
        if method in ("GET", "DELETE"):
            request = self._http.build_request(method, url, params=_query(sent))
        else:
            headers = {"Content-Type": "application/json"}
            request = self._http.build_request(method, url, content=to_json(sent), headers=headers)
        safe = repeatable or method == "GET" or isinstance(operation, Query)
        return self._retried(lambda: self._exchange(operation, request), safe=safe)

    def upload(self, source: BinaryIO, /, **fields: object) -> Written:
        # Only its type is checked here: the bytes go in the body.
        parsed = upload.parse(fields | {"body": Spool.__new__(Spool)}, python_names=True)
        sent = _json_fields(parsed, fields)
        sent["idempotencyKey"] = sent.get("idempotencyKey") or secrets.token_hex(16)
        method, url = self._address(upload.name, sent)
        start = source.tell() if source.seekable() else None

        def attempt() -> Written:
            headers = {"Content-Type": "application/octet-stream"}
            pieces: Iterator[bytes] = iter(partial(source.read, PIECE_BYTES), b"")
            if start is not None:
                size = source.seek(0, io.SEEK_END) - source.seek(start)
                headers["Content-Length"] = str(size)
                pieces = _exactly(size, source)
            request = self._http.build_request(
                method, url, params=_query(sent), content=pieces, headers=headers
            )
            return self._exchange(upload, request).reply

        return self._retried(attempt, safe=True, seconds=0 if start is None else None)

    def download(self, target: BinaryIO, /, **fields: object) -> Downloaded:
        sent = _json_fields(find_attachment.parse(fields, python_names=True), fields)
        method, url = self._address(find_attachment.name, sent)
        size, etag = 0, ""

        def attempt() -> Downloaded:
            nonlocal sent, size, etag
            headers = {"Range": f"bytes={size}-", "If-Range": etag} if size else {}
            request = self._http.build_request(method, url, params=_query(sent), headers=headers)
            with closing(self._send(request)) as response:
                if "note-id" not in response.headers:
                    raise self._not_notestore(response)
                if size and response.status_code != httpx2.codes.PARTIAL_CONTENT:
                    raise errors.Conflict("The attachment changed during its download.", hint="Get it again.")
                note, revision = response.headers["note-id"], int(response.headers["note-revision"])
                # After a cut, the rest must come from this same revision.
                sent, etag = {"id": note, "seq": revision}, response.headers["etag"]
                for piece in response.iter_bytes():
                    target.write(piece)
                    size += len(piece)
            return Downloaded(note, revision, size)

        return self._retried(attempt, safe=True)

    def events(self, after: int) -> Generator[Event, None, None]:
        method, url = self._address(follow.name, {})

        def subscribe() -> httpx2.Response:
            timeout = httpx2.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
            response = self._send(
                self._http.build_request(method, url, params={"after": after}, timeout=timeout)
            )
            if not response.headers.get("content-type", "").startswith("text/event-stream"):
                response.close()
                raise self._not_notestore(response)
            return response

        while not self._closed.is_set():
            try:
                with closing(self._retried(subscribe, safe=True)) as response, self._interruptible(response):
                    for message in httpx2.EventSource(response):
                        if message.data:
                            event = Event.model_validate_json(message.data, extra="ignore")
                            after = event.id
                            yield event
            except httpx2.TransportError:
                # Subscribing again either goes on from `after`, or tells why the stream ended.
                pass
            self._closed.wait(_FIRST_PAUSE)

    def close(self) -> None:
        self._closed.set()
        for each in list(self._listening):
            # Closing a socket does not wake a thread that waits to read it.
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._http.close()

    @contextmanager
    def _interruptible(self, response: httpx2.Response) -> Iterator[None]:
        self._listening.add(each := response.extensions["network_stream"].get_extra_info("socket"))
        try:
            yield
        finally:
            self._listening.discard(each)

    def _address(self, name: str, fields: dict[str, Any]) -> tuple[str, str]:
        """An operation's method and URL. The fields that stand in the URL are taken out of `fields`."""

        def fill(found: re.Match[str]) -> str:
            value = self._workspace if found[1] == "workspace" else str(fields.pop(found[1]))
            for segment in value.split("/"):
                # HTTP clients and proxies resolve these, and the request would reach another path.
                if segment in (".", ".."):
                    raise InvalidPath(f"{segment} starts with a dot.", hint="Choose a name that does not.")
            return quote(value, safe="/" if found[2] else "")

        if name not in ROUTES:
            raise InvalidRequest(f"A server does not offer {name}.", hint="Run it where the data folder is.")
        method, path = ROUTES[name]
        return method, self.url + _PLACEHOLDER.sub(fill, path)

    def _exchange(self, operation: Operation[Access, Any, Reply], request: httpx2.Request) -> Outcome[Reply]:
        with closing(self._send(request)) as response:
            try:
                # A newer server may add fields.
                reply = operation.replies.validate_json(response.read(), extra="ignore")
            except ValidationError:
                raise self._not_notestore(response) from None
        return Outcome(reply, replayed="idempotent-replayed" in response.headers)

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        """The response to a request that succeeded, with its body unread."""
        response = self._http.send(request, stream=True)
        if response.is_success:
            return response
        with closing(response):
            try:
                envelope = json.loads(response.read())
                kind = _ERRORS[envelope["code"]]
                hint = hints.from_header(response.headers.get(hints.HEADER, ""), envelope["hint"])
                refusal = kind(envelope["message"], hint=hint, **envelope["details"])
            except (ValueError, LookupError, TypeError):
                refusal = self._not_notestore(response)
        raise refusal

    def _not_notestore(self, response: httpx2.Response) -> NotestoreError:
        status = f"{response.status_code} {response.reason_phrase}".strip()
        if response.has_redirect_location:
            message = f"{self.url} redirects to {response.headers['location'][:200]}."
            return InvalidRequest(message, hint="Give the server's own address. A key follows no redirect.")
        if response.status_code == httpx2.codes.REQUEST_ENTITY_TOO_LARGE:
            message = f"A proxy at {self.url} refused the request as too large."
            return errors.TooLarge(message, hint="Raise the proxy's limit on the size of a body.")
        message = f"{self.url} answered {status}, and not as a notestore server does."
        return Unreachable(message, hint="Check the address, and that the server is running.", sent=True)

    def _retried(self, attempt: Callable[[], T], *, safe: bool, seconds: float | None = None) -> T:
        """Without `safe`, only a request that cannot have had any effect is repeated."""
        deadline = time.monotonic() + (self._retry_seconds if seconds is None else seconds)
        pause = _FIRST_PAUSE
        while True:
            failure: NotestoreError
            try:
                return attempt()
            except httpx2.RequestError as error:
                failure = Unreachable(
                    f"Cannot reach {self.url}: {str(error).rstrip('.') or type(error).__name__}.",
                    hint="Check the address and the network, and that the server is running.",
                    sent=not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout),
                )
            except (Busy, RateLimited) as error:
                failure = error
            no_effect = isinstance(failure, RateLimited) or failure.details.get("sent") is False
            wait = failure.details.get("retryAfter") or pause * random.uniform(0.5, 1)
            if not (safe or no_effect) or time.monotonic() + wait > deadline or self._closed.wait(wait):
                raise failure
            pause = min(2 * pause, _LONGEST_PAUSE)


def _checked_url(url: str) -> str:
    """No message repeats the address, since a key may have been given in its place."""
    hint = "Give one such as https://notes.example.com, and the key apart from it."
    try:
        parts = httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        parts = httpx2.URL()
    if parts.scheme not in ("http", "https") or not parts.host:
        raise InvalidRequest("The server's address is not an http or https URL.", hint=hint)
    if parts.userinfo or parts.query or parts.fragment:
        raise InvalidRequest("The server's address holds a user name, a query or a fragment.", hint=hint)
    return str(parts).rstrip("/")


def _checked_key(key: str) -> str:
    """The HTTP library would quote a malformed header, key and all, in its error."""
    if not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise Unauthorized(
            "The key is empty, or holds characters that no key has.",
            hint="To get one: notestore key create --label NAME",
        )
    return key


def _json_fields(request: Model, given: Mapping[str, object]) -> dict[str, Any]:
    """The given fields under their JSON names.

    Values go as they were given, since parsing changes some, as it does a time. Only nested requests are
    taken from the parsed form, where their own fields have JSON names.
    """
    fields = {}
    for name, field in type(request).model_fields.items():
        alias = field.alias or name
        if alias in given or name in given:
            parsed = getattr(request, name)
            if isinstance(parsed, Model) or (
                isinstance(parsed, list) and parsed and isinstance(parsed[0], Model)
            ):
                fields[alias] = request.model_dump(mode="json", include={name}, exclude_unset=True)[alias]
            else:
                fields[alias] = to_jsonable_python(given[alias if alias in given else name])
    return fields


def _query(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _exactly(size: int, source: BinaryIO) -> Iterator[bytes]:
    """Fails before the last piece of a file whose size has changed, so that the server stores nothing."""
    while size:
        piece = source.read(min(size, PIECE_BYTES))
        size -= len(piece)
        if not piece or (not size and source.read(1)):
            raise errors.Conflict("The file changed during its upload.", hint="Try again.")
        yield piece
