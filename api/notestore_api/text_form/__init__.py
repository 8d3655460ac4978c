"""Replies as lines, for `Accept: text/plain` and for MCP."""

from pydantic import BaseModel

from notestore.errors import NotestoreError
from notestore_api.text_form.forms import lines
from notestore_api.text_form.framing import error_lines, framed


def reply_text(operation: str, reply: BaseModel) -> str:
    return framed(f"{operation} ok", lines(reply))


def error_text(operation: str, error: NotestoreError) -> str:
    return framed(f"{operation} error", error_lines(error))
