"""One tool call, from its arguments to its text."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import ValidationError

from notestore.errors import InvalidRequest, NotestoreError
from notestore.model import Model
from notestore.operations.activity import OneEntry
from notestore.operations.history import History
from notestore.operations.reading import Read
from notestore.operations.rollback.models import Rollback
from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.http.errors import as_refusal
from notestore_api.mcp.paging import Window
from notestore_api.mcp.replies import refusal, success
from notestore_api.mcp.tools import TOOLS, Tool
from notestore_api.running import run
from notestore_api.text_form import error_text

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    text: str
    failed: bool = False


async def call(access: Access, name: str, arguments: Mapping[str, object]) -> Answer:
    """A refusal is an answer too: a protocol error would not reach the model."""
    if (tool := TOOLS.get(name)) is None:
        offered = ", ".join(each.name for each in TOOLS.values() if access.caller.may(each.operation.role))
        unknown = InvalidRequest(f"There is no tool {name[:64]!r}.", hint=f"Use one of: {offered}.")
        return Answer(error_text("request", unknown), failed=True)
    request = None
    try:
        access.caller.require(tool.operation.role)
        operation, fields = tool.choose(arguments)
        asked = _take_window(tool, fields)
        request, window = _place_window(tool.parse(operation, fields), asked)
        reply = (await run(operation, access, request)).reply
        return Answer(await in_thread(success, access, name, reply, window))
    except Exception as error:
        if not isinstance(error, NotestoreError):
            log.exception("The tool %s failed", name)
        return Answer(await in_thread(refusal, access, name, request, as_refusal(error)), failed=True)


def _take_window(tool: Tool, fields: dict[str, object]) -> Window:
    names = fields.keys() & {"offset", "maxChars"} if tool.paged else ()
    try:
        return Window.model_validate({name: fields.pop(name) for name in names})
    except ValidationError:
        raise InvalidRequest(
            "offset is a whole number from 0, and maxChars one from 1.",
            hint="Leave them out, or send the nextOffset of the reply before as offset.",
        ) from None


def _place_window(request: Model, window: Window) -> tuple[Model, Window | None]:
    """Give the window to an operation that cuts its own text, or keep it for cutting the reply."""
    match request:
        case Read() | History(view="revision"):
            return request.model_copy(update=dict(window)), None
        case History(view="diff" | "blame") | Rollback(dry_run=True) | OneEntry():
            return request, window
    if window.offset:
        raise InvalidRequest(
            "offset goes with a note's text, a diff, a blame, one entry or a dry run.",
            hint="Leave it out. A list goes on by its cursor or nextBefore.",
        )
    return request, None
