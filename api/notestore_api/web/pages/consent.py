"""The page on which someone lets an assistant in, or does not."""

from starlette.responses import Response

from notestore.errors import NotestoreError
from notestore.operations.members import memberships
from notestore.operations.oauth.consent import Authorization, agree, roles_to_give
from notestore.settings import LOOPBACK
from notestore_api.oauth.routes import issuer_of
from notestore_api.web.addresses import address
from notestore_api.web.visit import Visit, page

_PATH = "/oauth/authorize"
_REQUEST = (
    "response_type",
    "client_id",
    "redirect_uri",
    "code_challenge",
    "code_challenge_method",
    "resource",
    "state",
)


def _ask(visit: Visit, error: NotestoreError | None = None) -> Response:
    asked, caller = Authorization.parse(visit.fields, issuer_of(visit.request)), visit.access.caller
    roles, request = roles_to_give(caller), visit.given(*_REQUEST)
    response = visit.page(
        "consent",
        error,
        asked=asked,
        is_local=asked.host in LOOPBACK,
        request=request,
        again=address(_PATH, **request),
        roles=roles,
        # The client wrote this page's address, and has no say in what is chosen at first.
        role=visit["role"] if error else roles[:2][-1],
        folder=visit["folder"] if error else caller.folder,
        has_others=len(memberships(visit.access)) > 1,
    )
    # Browsers hold the redirects that follow a form to form-action, and these lead to the client.
    policy = response.headers["Content-Security-Policy"]
    response.headers["Content-Security-Policy"] = policy.replace(" form-action 'self';", "")
    return response


def _answer(visit: Visit) -> Response:
    asked = Authorization.parse(visit.fields, issuer_of(visit.request))
    if visit["decision"] != "allow":
        return visit.redirect(asked.answer(error="access_denied"))
    try:
        return visit.redirect(agree(visit.access, asked, visit["role"], visit["folder"]))
    except NotestoreError as error:
        return _ask(visit, error)


ROUTES = [page(_PATH, _ask, _answer, popup=True)]
