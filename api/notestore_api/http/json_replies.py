"""Replies in JSON: small ones at little cost, and large ones without holding up other requests."""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.responses import Response

from notestore.text.json_parts import json_parts
from notestore_api.http.negotiation import JSON, NO_SNIFF

_HEADERS = Response(None, 304, NO_SNIFF, JSON).raw_headers


class JsonReply(Response):
    """Encoding the same headers anew would be a tenth of the cost of a cached read."""

    def __init__(self, body: bytes, status: int, *headers: tuple[bytes, bytes]) -> None:
        self.status_code, self.body, self.background = status, body, None
        self.raw_headers = [*_HEADERS, *headers, (b"content-length", b"%d" % len(body))]


def encode_in_parts(adapter: TypeAdapter[Any], reply: object) -> bytes:
    """The same as `dump_json`, during which no other thread could run."""
    return b"".join(json_parts(adapter.dump_python(reply, mode="json"), to_json))
