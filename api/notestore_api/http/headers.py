"""The headers that every request is asked for, without the cost of Starlette's mapping."""

from starlette.requests import HTTPConnection

_BY_NAME = "notestore.headers"


def header(request: HTTPConnection, name: bytes) -> str | None:
    """The first value under a name, which is given in lower case."""
    scope = request.scope
    if (found := scope.get(_BY_NAME)) is None:
        found = scope[_BY_NAME] = dict(reversed(scope["headers"]))
    return str(found[name], "latin-1") if name in found else None
