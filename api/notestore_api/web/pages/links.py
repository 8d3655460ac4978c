"""What links to a note, and which links lead nowhere."""

from starlette.responses import Response

from notestore.operations.links import backlinks, outlinks
from notestore_api.web.visit import Visit, page

_PER_PAGE = 200


def _backlinks(visit: Visit) -> Response:
    found = backlinks(visit.access, limit=_PER_PAGE, path=visit["path"], **visit.given("kind", "cursor"))
    return visit.page("backlinks", backlinks=found)


def _broken(visit: Visit) -> Response:
    found = outlinks(visit.access, broken=True, limit=_PER_PAGE, **visit.given("folder", "cursor"))
    return visit.page("broken_links", broken=found)


ROUTES = [page("/backlinks/{path:any}", _backlinks), page("/broken-links", _broken)]
