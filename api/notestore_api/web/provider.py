"""Asking the operator's OpenID Connect provider who someone is."""

import hmac
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from cachetools.func import ttl_cache

from notestore.errors import Busy, Unauthorized
from notestore.operations.members import Person
from notestore.settings import Settings
from notestore.threads import in_thread

log = logging.getLogger(__name__)


class Attempt(NamedTuple):
    """One try at signing in. All of it follows from a secret in the browser, so any node can finish it."""

    secret: str
    callback: str

    def value(self, purpose: str) -> str:
        return hmac.new(self.secret.encode(), purpose.encode(), "sha256").hexdigest()


async def address_at_provider(settings: Settings, attempt: Attempt, *, choose_account: bool) -> str:
    client = await in_thread(_client, settings)
    values = {name: attempt.value(name) for name in ("state", "nonce", "code_verifier")}
    with _failures():
        made = await client.create_authorization_url(
            attempt.callback, **values, **{"prompt": "select_account"} if choose_account else {}
        )
    return str(made["url"])


async def person_for(settings: Settings, attempt: Attempt, code: str) -> Person:
    client = await in_thread(_client, settings)
    with _failures():
        issuer = str((await client.load_server_metadata()).get("issuer"))
        if issuer.rstrip("/") != str(settings.oidc_issuer).rstrip("/"):
            raise ValueError(f"it calls itself {issuer}, which is not NOTESTORE_OIDC_ISSUER")
        token = await client.fetch_access_token(
            attempt.callback, code=code, code_verifier=attempt.value("code_verifier")
        )
        required = {"iss": issuer, "aud": settings.oidc_client_id}
        options = {name: {"essential": True, "values": [value]} for name, value in required.items()}
        claims = await client.parse_id_token(token, attempt.value("nonce"), options)
        if claims is None:
            raise ValueError("it gave no ID token")
        # Some providers keep the address out of the ID token.
        about = claims if "email" in claims else await client.userinfo(token={**token, "userinfo": claims})
        if about.get("sub") != claims["sub"]:
            raise ValueError("its user info is of another account")
    return Person(
        issuer,
        str(claims["sub"]),
        name=str(about.get("name") or about.get("preferred_username") or ""),
        email=str(about.get("email") or ""),
        verified=about.get("email_verified") in (True, "true"),
    )


@ttl_cache(maxsize=4, ttl=3600)
def _client(settings: Settings) -> Any:
    """It remembers the provider's addresses and signing keys, so it is replaced now and then."""
    from authlib.integrations.starlette_client import OAuth

    assert settings.oidc_issuer
    assert settings.oidc_client_secret
    return OAuth().register(
        "provider",
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret.get_secret_value(),
        server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "timeout": 15},
    )


@contextmanager
def _failures() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    hint = "Try again. If it lasts, the server's log has the cause."
    try:
        yield
    except httpx2.HTTPError as error:
        log.error("The sign-in provider did not answer: %r", error)
        raise Busy("The sign-in provider does not answer.", hint=hint) from None
    except (AuthlibBaseError, JoseError, ValueError) as error:
        log.error("The sign-in provider's answer was refused: %r", error)
        raise Unauthorized("The sign-in provider did not confirm who you are.", hint=hint) from None
