"""Signing in with a key, and signing out."""

import re

from starlette.responses import Response

from notestore.control.sign_ins import LIFETIME_SECONDS, SignIns
from notestore.errors import Unauthorized
from notestore.threads import in_thread
from notestore_api.http.callers import authenticate, store_of
from notestore_api.web.forms import require_token
from notestore_api.web.visit import COOKIE, Visit, page

# A browser reads //host and /\host as another site.
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


def _form(visit: Visit) -> Response:
    return visit.redirect(_next(visit)) if visit.admitted else visit.page("sign_in")


def _next(visit: Visit) -> str:
    return visit["next"] if _OWN_ADDRESS.fullmatch(visit["next"]) else "/"


async def _sign_in(visit: Visit) -> Response:
    try:
        access = await authenticate(visit.request, visit["key"].strip(), None)
    except Unauthorized:
        hint = "Check that you copied all of it."
        error = Unauthorized("That key is wrong, revoked or expired.", hint=hint)
        return await in_thread(visit.page, "sign_in", error)
    store = access.store
    sign_ins = SignIns(store.control)
    if visit.admitted:
        await in_thread(sign_ins.end, visit.cookie)
    token = await in_thread(sign_ins.begin, access.caller.actor.prefix, store.clock())
    secure = visit.request.scope["scheme"] == "https" or (store.settings.public_url or "").startswith(
        "https:"
    )
    response = visit.redirect(_next(visit))
    response.set_cookie(COOKIE, token, LIFETIME_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def _sign_out(visit: Visit) -> Response:
    """It needs no role, so that a key which is over its rate limit can still leave."""
    if visit.admitted:
        require_token(visit.cookie, visit["csrf"])
        SignIns(store_of(visit.request).control).end(visit.cookie)
    response = visit.redirect("/sign-in")
    response.delete_cookie(COOKIE)
    return response


ROUTES = [page("/sign-in", _form, _sign_in, role=None), page("/sign-out", post=_sign_out, role=None)]
