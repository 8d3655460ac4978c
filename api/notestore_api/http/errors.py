"""The one place where an exception becomes an HTTP response."""

import json
import logging
import sqlite3
from typing import Literal

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from notestore import hints
from notestore.errors import (
    Corrupt,
    InvalidRequest,
    NotestoreError,
    NotFound,
    storage_failure,
)
from notestore.model import Model
from notestore.workspace.caller import PreconditionFailed
from notestore_api.http.negotiation import JSON, NO_SNIFF, TEXT, preferred
from notestore_api.text_form import error_text

STATUS = {
    "invalid_request": 400,
    "invalid_path": 400,
    "invalid_patch": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "read_only": 403,
    "workspace_expired": 403,
    "not_found": 404,
    "conflict": 409,
    "exists": 409,
    "idempotency_mismatch": 409,
    "guardrail": 409,
    "thinned": 410,
    "resync": 410,
    "too_large": 413,
    "rate_limited": 429,
    "corrupt": 500,
    "busy": 503,
    "storage_full": 507,
}

OPERATION = "notestore.operation"
"""Where in the ASGI scope a route leaves the name of its operation."""

log = logging.getLogger(__name__)


class Error(Model):
    code: Literal[tuple(STATUS)]  # type: ignore[valid-type]
    message: str
    hint: str
    """What to do next."""
    details: dict[str, JsonValue]


def as_refusal(error: Exception) -> NotestoreError:
    if isinstance(error, NotestoreError):
        # Its frames hold the whole request, in a cycle that the collector may not visit for a long time.
        error.__traceback__ = error.__context__ = None
        return error
    if isinstance(error, ClientDisconnect):
        return InvalidRequest("The body was cut short.", hint="Send the request again.")
    if isinstance(error, HTTPException):
        hint = "/openapi.json lists the routes."
        if error.status_code == 404:
            return NotFound("There is no such route.", hint=hint)
        return InvalidRequest(f"{error.detail}.", hint=hint)
    if isinstance(error, OSError | sqlite3.Error):
        log.error("The data folder failed: %s", error)
        return storage_failure(error)
    return Corrupt("The server met a fault of its own.", hint="Its log has the details. Please report it.")


def error_headers(error: NotestoreError) -> dict[str, str]:
    if error.code == "unauthorized":
        return {"WWW-Authenticate": "Bearer"}
    return {"Retry-After": str(error.details["retryAfter"])} if "retryAfter" in error.details else {}


def error_response(request: Request, cause: Exception) -> Response:
    error = as_refusal(cause)
    status = 412 if isinstance(error, PreconditionFailed) else STATUS[error.code]
    headers = error_headers(error)
    if isinstance(cause, HTTPException):
        status, headers = cause.status_code, dict(cause.headers or {})
    if isinstance(error.hint, hints.Hint):
        headers[hints.HEADER] = hints.to_header(error.hint)
    if (media_type := preferred(request, JSON, TEXT)) == TEXT:
        text = error_text(request.scope.get(OPERATION, "request"), error)
    else:
        envelope = {
            "code": error.code,
            "message": error.message,
            "hint": error.hint,
            "details": error.details,
        }
        text = json.dumps(envelope, ensure_ascii=False, separators=(",", ":"))
    # A message may quote input that is not valid Unicode.
    return Response(text.encode(errors="replace"), status, headers | NO_SNIFF, media_type)


async def handle(request: Request, error: Exception) -> Response:
    return error_response(request, error)


EXPECTED = (NotestoreError, HTTPException, ClientDisconnect, OSError, sqlite3.Error)
"""Any other is answered too, and then logged with its traceback."""
HANDLERS = dict.fromkeys((*EXPECTED, Exception), handle)
