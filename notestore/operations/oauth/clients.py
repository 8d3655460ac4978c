"""OAuth clients. Registering one stores nothing: its id is its registration.

Anyone may register any name and address, so a signature would prove nothing. Whoever alters an id has
only made another client, to which no code or token was ever given.
"""

import base64
import hmac
import re
import secrets
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from notestore.change import fitted
from notestore.control.keys import token_hash
from notestore.operations.oauth.errors import OAuthRefusal
from notestore.settings import LOOPBACK

MOST_ID_CHARS = 2000

_NAME_CHARS = 64
# No user name and no backslash, with which a browser and a reader would disagree about the host.
_REDIRECT = re.compile(
    r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?([/?][a-z0-9._~:/?@!$&'()*+,;=%-]*)?", re.I | re.A
)


class Client(NamedTuple):
    name: str
    """What it calls itself. Nobody has checked that."""
    proof: str
    """`s` and a hash of its secret, or for a client without one, `p` and random digits."""
    redirect_uris: tuple[str, ...]

    @classmethod
    def register(cls, name: str, redirect_uris: list[str], *, public: bool) -> tuple[Self, str | None]:
        """Also returns its secret.

        Addresses that may not be used are left out: some editors list a scheme of their own beside others.
        """
        secret = None if public else secrets.token_hex(32)
        proof = _proof(secret) if secret else "p" + secrets.token_hex(8)
        if not (usable := tuple(filter(_is_safe, redirect_uris))):
            message = "A redirect address must be https, or http on localhost, with no user or fragment."
            raise OAuthRefusal("invalid_redirect_uri", message)
        client = cls(_readable(name), proof, usable)
        if len(client.id) > MOST_ID_CHARS:
            raise OAuthRefusal("invalid_client_metadata", "The redirect addresses are too many or too long.")
        return client, secret

    @classmethod
    def of(cls, client_id: str) -> Self:
        try:
            text = base64.urlsafe_b64decode(client_id[:MOST_ID_CHARS] + "==").decode()
            name, proof, *uris = text.split("\n")
        except ValueError:
            raise _unknown() from None
        client = cls(_readable(name), proof, tuple(uris))
        if client.id != client_id or not uris or not all(map(_is_safe, uris)):
            raise _unknown()
        return client

    @property
    def id(self) -> str:
        text = "\n".join((self.name, self.proof, *self.redirect_uris))
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    def require_secret(self, secret: str) -> None:
        if self.proof.startswith("s") and not hmac.compare_digest(
            self.proof.encode(), _proof(secret).encode()
        ):
            raise OAuthRefusal("invalid_client", "The client's secret is missing or wrong.")

    def redirect(self, asked: str) -> str:
        """Compared as text. Only a program on the person's own machine may choose its port (RFC 8252)."""
        if not asked and len(self.redirect_uris) == 1:
            return self.redirect_uris[0]
        if _is_safe(asked) and _without_local_port(asked) in map(_without_local_port, self.redirect_uris):
            return asked
        raise OAuthRefusal("invalid_request", "The redirect address is not one that this client registered.")


def _readable(name: str) -> str:
    return fitted("".join(each for each in name if each.isprintable()), _NAME_CHARS) or "assistant"


def _proof(secret: str) -> str:
    return "s" + token_hash(secret)[:16].hex()


def _is_safe(uri: str) -> bool:
    try:
        host = urlsplit(uri).hostname
    except ValueError:
        return False
    return bool(_REDIRECT.fullmatch(uri)) and (uri.startswith("https:") or host in LOOPBACK)


def _without_local_port(uri: str) -> str:
    return re.sub(r"^(http://[^/?]+?):\d+(?=[/?]|$)", r"\1", uri)


def _unknown() -> OAuthRefusal:
    return OAuthRefusal("invalid_client", "The client_id is not one that this server's registration gives.")
