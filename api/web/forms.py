"""Reading a form, and telling ours from one that another site made."""

import hmac
from collections.abc import AsyncGenerator
from typing import cast
from urllib.parse import parse_qsl, urlsplit

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from api.http.bodies import read_body
from api.http.callers import store_of
from api.http.inputs import stream_body
from notestore.errors import Forbidden, InvalidRequest

MOST_FILES = 100

_MOST_FIELDS = 32
_FIELD_BYTES = 1024 * 1024


def form_token(cookie: str) -> str:
    """Only a page that was served to the holder of the cookie can know it."""
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


def require_token(cookie: str, sent: str) -> None:
    if not hmac.compare_digest(form_token(cookie).encode(), sent.encode()):
        raise Forbidden("This form belongs to another sign-in.", hint="Load its page again, and repeat it.")


def require_same_origin(request: Request) -> None:
    """This also guards the sign-in form, which has no token yet."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        public = urlsplit(store_of(request).settings.public_url or "").netloc
        ours = "origin" not in headers or headers["origin"].partition("://")[2] in {
            headers.get("host"),
            public,
        } - {""}
    if not ours:
        raise Forbidden("This form was sent from another site.", hint="Open the page here, and use its form.")


async def read_form(request: Request, *, files: bool = False) -> FormData:
    """Close it afterwards. A note's text must come as multipart, which is not escaped."""
    settings = store_of(request).settings
    try:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            body = (await read_body(request, _FIELD_BYTES)).decode()
            return FormData([*parse_qsl(body, True, errors="strict", max_num_fields=_MOST_FIELDS)])
        # A browser sends each line feed as two bytes.
        limit = _FIELD_BYTES + (settings.max_attachment_bytes if files else 2 * settings.max_note_bytes)
        return await MultiPartParser(
            request.headers,
            cast(AsyncGenerator[bytes, None], stream_body(request, limit)),
            max_files=MOST_FILES if files else 0,
            max_fields=_MOST_FIELDS,
            max_part_size=_FIELD_BYTES if files else limit,
        ).parse()
    except (MultiPartException, FormParserError, ValueError) as error:
        raise InvalidRequest(
            f"The form cannot be read: {error}", hint="Go back, and send it again."
        ) from None
