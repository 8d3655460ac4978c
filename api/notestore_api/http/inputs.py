"""Reading what a request holds, strictly and within limits."""

import json
from collections.abc import Collection
from typing import Self
from urllib.parse import parse_qsl, unquote_to_bytes

from pydantic_core import from_json
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import ClientDisconnect, Request

from notestore.errors import InvalidPath, InvalidRequest, TooLarge
from notestore.settings import Settings
from notestore_api.http.headers import header

_VALUES_PER_OPERATION = 32
_PART_BYTES = 128 * 1024


class _AnyPath(PathConvertor):
    # Starlette's own stops at a line break, and would drop a final one without a word.
    regex = "(?s:.*)"


register_url_convertor("any", _AnyPath())


def path_fields(request: Request) -> dict[str, object]:
    if "\ufffd" in request.scope["path"]:
        try:
            unquote_to_bytes(request.scope["raw_path"]).decode()
        except UnicodeDecodeError:
            raise InvalidPath("The path is not UTF-8.", hint="Percent-encode its UTF-8 bytes.") from None
    return dict(request.path_params)


def query_fields(request: Request, lists: Collection[str] = ()) -> dict[str, object]:
    """Only the fields in `lists` may be given several times."""
    try:
        pairs = parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidRequest("The query is not UTF-8.", hint="Percent-encode its UTF-8 bytes.") from None
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name not in lists:
            add_field(fields, name, value)
        elif name not in fields:
            fields[name] = [each for key, each in pairs if key == name]
    return fields


def add_field(fields: dict[str, object], name: str, value: object) -> None:
    if fields.setdefault(name, value) != value:
        raise InvalidRequest(f"{name[:64]} is given twice, with different values.", hint="Send it once.")


def add_fields(fields: dict[str, object], more: dict[str, object]) -> None:
    for name in fields.keys() & more.keys():
        add_field(fields, name, more[name])
    fields |= more


def idempotency_key(request: Request) -> str | None:
    """The header's value, bare or quoted, as the same text that the JSON field would carry."""
    if (value := header(request, b"idempotency-key")) is None:
        return None
    key = value.encode("latin-1").decode(errors="backslashreplace")
    if len(key) >= 2 and key[0] == key[-1] == '"':
        return key[1:-1].replace('\\"', '"').replace("\\\\", "\\")
    return key


class Body:
    """Its pieces as they come. It is refused as soon as its length is known to be over the limit."""

    def __init__(self, request: Request, limit: int) -> None:
        if int(header(request, b"content-length") or 0) > limit:
            raise _too_large(limit)
        self._receive = request.receive
        self._limit = limit
        self._size = 0
        self.has_ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self.has_ended:
            raise StopAsyncIteration
        if (message := await self._receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        piece: bytes = message.get("body", b"")
        self.has_ended = not message.get("more_body")
        self._size += len(piece)
        if self._size > self._limit:
            raise _too_large(self._limit)
        return piece


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"The body is over {limit:,} bytes.", hint="Send less at a time.", limit=limit)


def check_json_values(body: bytes, settings: Settings) -> None:
    """Refuse, unparsed, JSON of more values than any request has.

    A body of millions of tiny values would take seconds and many times its size to parse and validate,
    and neither step lets other requests run meanwhile.
    """
    limit = _VALUES_PER_OPERATION * max(settings.max_batch_operations, 1000)
    if len(body) <= limit:
        return
    values, quotes, text = 0, 0, b""
    # In parts, since no other thread runs during one call.
    for start in range(0, len(body), _PART_BYTES):
        unfinished = b"\\" if text.endswith(b"\\") else b""
        text = (unfinished + body[start : start + _PART_BYTES]).replace(b"\\\\", b"").replace(b'\\"', b"")
        # With the escapes gone, every second piece lies outside the strings.
        pieces = text.split(b'"')
        values += sum(map(b"".join(pieces[quotes % 2 :: 2]).count, (b",", b"[", b"{")))
        quotes += len(pieces) - 1
        if quotes >= 4 * limit or values > limit:
            raise TooLarge(
                f"The body holds over {limit:,} JSON values.", hint="Send less at a time.", limit=limit
            )


def json_fields(body: bytes) -> dict[str, object]:
    if not body:
        return {}
    encoding = json.detect_encoding(body)
    hint = "Send a JSON object. To write a note's bare text, send Content-Type: text/markdown."
    try:
        fields = from_json(body if encoding == "utf-8" else body.decode(encoding), cache_strings="keys")
    except ValueError as error:
        if "hex escape" in str(error):
            message = f"The body holds half of a character, such as an emoji that was cut in two: {error}."
            raise InvalidRequest(
                message, hint="Send both \\u escapes of a surrogate pair, or neither."
            ) from None
        raise InvalidRequest(f"The body is not JSON: {error}.", hint=hint) from None
    if not isinstance(fields, dict):
        raise InvalidRequest("The body is not a JSON object.", hint=hint)
    return fields


def markdown_text(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError as error:
        message = f"The body is not UTF-8, at byte {error.start}."
        raise InvalidRequest(message, hint="Save it as UTF-8, or use notestore import --encoding.") from None
