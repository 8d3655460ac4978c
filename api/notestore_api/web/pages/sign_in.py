"""Signing in with a key or with an account, choosing a workspace, and signing out."""

import hmac
import re
import secrets
from urllib.parse import quote, unquote

from starlette.responses import Response

from notestore.control.sign_ins import LIFETIME_SECONDS, SignIns
from notestore.errors import NotestoreError, NotFound, Unauthorized
from notestore.operations.members import memberships, recognise
from notestore.settings import Settings
from notestore.threads import in_thread
from notestore_api.http.callers import authenticate, store_of
from notestore_api.web.addresses import address
from notestore_api.web.forms import require_token
from notestore_api.web.provider import Attempt, address_at_provider, person_for
from notestore_api.web.visit import COOKIE, Visit, page

# A browser reads //host and /\host as another site.
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_CALLBACK = "/sign-in/callback"
_ATTEMPT_COOKIE = "notestore_attempt"
_ATTEMPT_SECONDS = 15 * 60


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
    return await in_thread(_begin, visit, access.caller.actor.prefix, _next(visit))


def _begin(visit: Visit, prefix: str, target: str) -> Response:
    store = store_of(visit.request)
    if visit.admitted:
        SignIns(store.control).end(visit.cookie)
    return _signed_in(visit, SignIns(store.control).begin(prefix, store.clock()), target)


def _signed_in(visit: Visit, token: str, target: str) -> Response:
    response = visit.redirect(target)
    response.set_cookie(COOKIE, token, LIFETIME_SECONDS, secure=_secure(visit), httponly=True, samesite="lax")
    return response


def _secure(visit: Visit) -> bool:
    return visit.request.scope["scheme"] == "https" or visit.origin.startswith("https:")


def _with_provider(visit: Visit) -> Settings:
    if not (settings := store_of(visit.request).settings).oidc_issuer:
        raise NotFound("This server has no sign-in provider.", hint="Sign in with a key.")
    return settings


async def _to_provider(visit: Visit) -> Response:
    attempt = Attempt(secrets.token_hex(32), visit.origin + _CALLBACK)
    target = await address_at_provider(_with_provider(visit), attempt, choose_account=bool(visit["choose"]))
    response, kept = visit.redirect(target), f"{attempt.secret}.{quote(_next(visit), safe='')}"
    response.set_cookie(
        _ATTEMPT_COOKIE, kept, _ATTEMPT_SECONDS, path=_CALLBACK, secure=_secure(visit), httponly=True
    )
    return response


async def _from_provider(visit: Visit) -> Response:
    store, settings = store_of(visit.request), _with_provider(visit)
    secret, _, wanted = visit.request.cookies.get(_ATTEMPT_COOKIE, "").partition(".")
    attempt, visit.fields["next"] = Attempt(secret, visit.origin + _CALLBACK), unquote(wanted)
    try:
        if not (secret and hmac.compare_digest(attempt.value("state").encode(), visit["state"].encode())):
            raise Unauthorized("This sign-in was begun elsewhere, or too long ago.", hint="Start again.")
        if not visit["code"]:
            raise Unauthorized("Your provider did not sign you in.", hint="Try again.")
        found = await in_thread(recognise, store, await person_for(settings, attempt, visit["code"]))
    except NotestoreError as error:
        return await in_thread(visit.page, "sign_in", error)
    # Any workspace's owner can add any address, so someone who is in several is asked which they mean.
    target = _next(visit) if len(found) == 1 else address("/workspaces", next=_next(visit))
    response = await in_thread(_begin, visit, found[0].id, target)
    response.delete_cookie(_ATTEMPT_COOKIE, _CALLBACK)
    return response


def _workspaces(visit: Visit) -> Response:
    found = memberships(visit.access)
    return visit.page("workspaces", memberships=found) if found else visit.redirect(_next(visit))


def _switch(visit: Visit) -> Response:
    """The cookie changes, so a form that is still open in the other workspace cannot write to this one."""
    mine = any(each.id == visit["id"] for each in memberships(visit.access))
    if not (token := mine and SignIns(visit.access.store.control).move(visit.cookie, visit["id"])):
        raise NotFound("You are not a member of that workspace.", hint="Choose another.")
    return _signed_in(visit, token, _next(visit))


def _sign_out(visit: Visit) -> Response:
    """It needs no role, so that a key which is over its rate limit can still leave."""
    if visit.admitted:
        require_token(visit.cookie, visit["csrf"])
        SignIns(store_of(visit.request).control).end(visit.cookie)
    response = visit.redirect("/sign-in")
    response.delete_cookie(COOKIE)
    return response


ROUTES = [
    page("/sign-in", _form, _sign_in, role=None, popup=True),
    page("/sign-in/provider", _to_provider, role=None, popup=True),
    page(_CALLBACK, _from_provider, role=None, popup=True),
    page("/workspaces", _workspaces, _switch, popup=True),
    page("/sign-out", post=_sign_out, role=None),
]
