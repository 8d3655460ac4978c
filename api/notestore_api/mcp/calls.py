"""One tool call, from its arguments to its text."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from notestore.errors import InvalidRequest, NotestoreError
from notestore.threads import in_thread
from notestore_api.http.errors import as_refusal
from notestore_api.mcp.arguments import understand
from notestore_api.mcp.doors import Door
from notestore_api.mcp.replies import refusal, success
from notestore_api.mcp.tools import TOOLS, is_for, offered
from notestore_api.text_form import error_text

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    text: str
    failed: bool = False


async def call(door: Door, name: str, arguments: Mapping[str, object]) -> Answer:
    """A refusal is an answer too: a protocol error would not reach the model."""
    if (tool := TOOLS.get(name)) is None or not is_for(tool, door.caller):
        names = ", ".join(each.name for each in offered(door.caller))
        unknown = InvalidRequest(f"There is no tool {name[:64]!r}.", hint=f"Use one of: {names}.")
        return Answer(error_text("request", unknown), failed=True)
    request = None
    try:
        door.caller.require(tool.operation.role)
        asked = understand(tool, arguments, door.now())
        request = asked.request
        reply = (await door.run(asked.operation, asked.fields)).reply
        return Answer(await in_thread(success, door, name, asked, reply))
    except Exception as error:
        if not isinstance(error, NotestoreError):
            log.exception("The tool %s failed", name)
        return Answer(await in_thread(refusal, door, name, request, as_refusal(error)), failed=True)
