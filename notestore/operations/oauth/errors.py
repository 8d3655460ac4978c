"""A refusal that an OAuth client can act on."""

from notestore.errors import InvalidRequest


class OAuthRefusal(InvalidRequest):
    def __init__(self, error: str, message: str) -> None:
        """`error` is one of the codes of RFC 6749, 7591 and 8707."""
        super().__init__(message, hint="Start again from the assistant.")
        self.error = error
