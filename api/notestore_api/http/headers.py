"""The headers that every request is asked for, without the cost of Starlette's mapping."""

from starlette.requests import HTTPConnection


def header(request: HTTPConnection, name: bytes) -> str | None:
    """The first value under a name, which is given in lower case."""
    for each, value in request.scope["headers"]:
        if each == name:
            return str(value, "latin-1")
    return None
