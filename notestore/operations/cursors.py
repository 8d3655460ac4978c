"""Cursors: `v1.` and unpadded base64url."""

import base64
import re

from notestore.errors import InvalidRequest


def make_cursor(position: str) -> str:
    return "v1." + base64.urlsafe_b64encode(position.encode()).decode().rstrip("=")


def read_cursor(cursor: str, shape: str) -> tuple[str, ...]:
    """The groups of the regular expression `shape`, which the position must match."""
    if encoded := re.fullmatch(r"v1\.([A-Za-z0-9_-]+)={0,2}", cursor):
        try:
            position = base64.urlsafe_b64decode(encoded[1] + "==").decode()
        except ValueError:
            position = ""
        if found := re.fullmatch(shape, position, re.ASCII):
            return found.groups()
    raise InvalidRequest(
        "The cursor is not one that this request gave out.",
        hint="Send the cursor of the page before, unchanged, or leave it out to start again.",
    )
