"""One operation as one HTTP route."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_origin

from pydantic.alias_generators import to_camel
from starlette.requests import Request
from starlette.responses import Response

from notestore.library.routes import ROUTES
from notestore.operations.operation import Operation, OperatorAction, Outcome
from notestore.paths import Kind
from notestore.store import Access
from notestore.threads import Threads
from notestore_api.http import inputs
from notestore_api.http.bodies import read_body, read_json
from notestore_api.http.callers import authenticate, authenticate_operator, bearer, store_of
from notestore_api.http.errors import OPERATION
from notestore_api.http.headers import header
from notestore_api.http.json_replies import JsonReply, encode_in_parts
from notestore_api.http.negotiation import JSON, MARKDOWN, NO_SNIFF, TEXT, preferred
from notestore_api.rest.preconditions import conditioned, imply_base
from notestore_api.running import run
from notestore_api.text_form import reply_text

REPLAYED = (b"idempotent-replayed", b"true")

_LARGE_EFFORT = 2048
"""A read that took less has not read over half a megabyte, so its reply is small."""
_ENCODING = Threads(1)


def always(request: Any) -> bool:
    return True


@dataclass(frozen=True)
class Endpoint:
    operation: Operation[Any, Any, Any]
    creates: Callable[[Any], bool] | None = None
    """Tells the requests that are answered with 201."""
    markdown: bool = False
    """A note's bare text may be the body of a PUT, or of the reply to a GET, which then has an ETag."""
    handler: Callable[[Request, Access, dict[str, object]], Awaitable[Response]] | None = None
    """Takes over once the caller is known, to make the reply itself. It gets the path and query fields."""
    accepts: str | None = None
    """The media type of the body that `handler` reads."""
    gives: tuple[str, ...] = ()
    """The media types that `handler` answers with, if not the operation's reply."""

    signed: Callable[[Request], Awaitable[Response]] | None = None
    """Takes the whole request, for a route whose caller proves itself by a signature and has no key."""

    @cached_property
    def method(self) -> str:
        return ROUTES[self.operation.name].method

    @cached_property
    def path(self) -> str:
        return ROUTES[self.operation.name].path

    @cached_property
    def tagged(self) -> Kind | None:
        """What the path names, for the routes that have ETags."""
        return "note" if "/notes/" in self.path else "attachment" if "/files/" in self.path else None

    @cached_property
    def _lists(self) -> frozenset[str]:
        """The fields that a query may give several times."""
        fields = self.operation.request.model_fields.items()
        return frozenset(to_camel(name) for name, each in fields if get_origin(each.annotation) is list)

    async def respond(self, request: Request) -> Response:
        request.scope[OPERATION] = self.operation.name
        if self.signed:
            return await self.signed(request)
        if isinstance(self.operation, OperatorAction):
            return await self._run(request, authenticate_operator(request), inputs.path_fields(request))
        access = await authenticate(request, bearer(request), request.path_params["workspace"], at_once=True)
        access.caller.require(self.operation.role)
        fields = inputs.path_fields(request)
        del fields["workspace"]
        if self.method != "GET":
            access = conditioned(request, access, self.tagged)
        return await self._run(request, access, fields)

    async def _run(self, request: Request, door: Any, fields: dict[str, object]) -> Response:
        if request.scope["query_string"]:
            inputs.add_fields(fields, inputs.query_fields(request, self._lists))
        key = inputs.idempotency_key(request) if self.method != "GET" else None
        if key is not None and "idempotency_key" in self.operation.request.model_fields:
            inputs.add_field(fields, "idempotencyKey", key)
        if self.handler:
            if self.tagged:
                imply_base(door, fields)
            return await self.handler(request, door, fields)
        if self.method != "GET":
            is_text = self.markdown and (header(request, b"content-type") or "").lower().startswith(MARKDOWN)
            inputs.add_fields(fields, await (_read_text(request) if is_text else read_json(request)))
        if self.tagged:
            imply_base(door, fields)
        parsed = self.operation.parse(fields)
        outcome = await run(self.operation, door, parsed)
        return await reply_response(
            request, self.operation, outcome, created=bool(self.creates and self.creates(parsed))
        )


async def _read_text(request: Request) -> dict[str, object]:
    body = await read_body(request, store_of(request).settings.max_note_bytes)
    return {"content": inputs.markdown_text(body)}


async def reply_response(
    request: Request, operation: Operation[Any, Any, Any], outcome: Outcome[Any], *, created: bool = False
) -> Response:
    reply, is_large = outcome.reply, outcome.effort > _LARGE_EFFORT
    waits = operation.role == "propose" and getattr(reply, "proposal_id", None)
    status = 202 if waits else 201 if created else 200
    response: Response
    if preferred(request, JSON, TEXT) == TEXT:
        text = (
            await _ENCODING.run(reply_text, operation.name, reply)
            if is_large
            else reply_text(operation.name, reply)
        )
        response = Response(text, status, NO_SNIFF, TEXT)
    elif is_large:
        response = JsonReply(await _ENCODING.run(encode_in_parts, operation.replies, reply), status)
    else:
        response = JsonReply(operation.replies.dump_json(reply), status)
    if outcome.replayed:
        response.raw_headers.append(REPLAYED)
    return response


def is_unchanged(request: Request, etag: str) -> bool:
    if (asked := header(request, b"if-none-match")) is None:
        return False
    known = [each.strip().removeprefix("W/") for each in asked.split(",")]
    return etag.removeprefix("W/") in known or "*" in known
