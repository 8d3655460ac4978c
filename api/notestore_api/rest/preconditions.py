"""If-Match and If-None-Match on requests that change something."""

import re
from dataclasses import replace

from starlette.requests import Request

from notestore.paths import Kind
from notestore.store import Access
from notestore.workspace.caller import Precondition, PreconditionFailed
from notestore_api.http.headers import header

_REVISION = re.compile(r'(?:W/)?"(\d{1,16})-[^"]*"')


def conditioned(request: Request, access: Access, kind: Kind | None) -> Access:
    """The access under which the request runs. `kind` is what the route's path names, if it has an ETag."""
    match, none_match = header(request, b"if-match"), header(request, b"if-none-match")
    if kind is None:
        if match not in (None, "*"):
            raise PreconditionFailed("This route has no ETag for If-Match to match.", hint="Leave it out.")
        return access
    path = request.path_params["path"]
    if match is not None:
        revisions = None if match == "*" else tuple(map(int, _REVISION.findall(match)))
        condition = Precondition(path, kind, True, revisions)
    elif none_match == "*":
        condition = Precondition(path, kind, False)
    else:
        return access
    return replace(access, caller=access.caller._replace(precondition=condition))


def imply_base(access: Access, fields: dict[str, object]) -> None:
    """An ETag names a revision, so a request with If-Match needs no baseRevision."""
    if (condition := access.caller.precondition) and condition.revisions is not None:
        fields.setdefault("baseRevision", max(condition.revisions, default=1))
