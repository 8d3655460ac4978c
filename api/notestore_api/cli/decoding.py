"""From the bytes of a file or a pipe to text."""

import webencodings

from notestore.errors import InvalidRequest


def decoded(given: bytes, encoding: str | None, *, hint: str) -> str:
    """A byte order mark decides, and is dropped."""
    try:
        return str(webencodings.decode(given, encoding or "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        message = f"The text is not {encoding or error.encoding.upper()}: see byte {error.start + 1:,}."
        raise InvalidRequest(message, hint=hint) from None
