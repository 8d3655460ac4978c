"""An assistant's request for access, and a person's answer to it."""

import re
import secrets
from collections.abc import Mapping
from typing import NamedTuple, Self
from urllib.parse import urlencode, urlsplit

from notestore.control.connections import Connections
from notestore.control.keys import Role
from notestore.errors import Forbidden, NotFound, TooLarge
from notestore.model import Model
from notestore.operations.keys import list_connections
from notestore.operations.oauth.clients import Client
from notestore.operations.oauth.errors import OAuthRefusal
from notestore.store import Access
from notestore.workspace.caller import Caller
from notestore.workspace.sealing import seal

_CODE_MS = 5 * 60 * 1000
_MOST_CONNECTIONS = 50
_ROLES: tuple[Role, ...] = ("read", "propose", "write")


def resource_of(issuer: str) -> str:
    """The one thing that tokens are given for."""
    return f"{issuer}/mcp"


def require_resource(asked: str, issuer: str) -> None:
    """A client that names none, or the server as a whole, gets a token for /mcp too."""
    if asked and _canonical(asked) not in (_canonical(issuer), _canonical(resource_of(issuer))):
        raise OAuthRefusal("invalid_target", f"This server gives tokens only for {resource_of(issuer)}.")


def _canonical(address: str) -> str:
    return re.sub(r"^(https://[^/]+):443(?=/|$)", r"\1", address.lower().removesuffix("/"))


class Authorization(NamedTuple):
    """A request that has been checked."""

    client: Client
    redirect_uri: str
    challenge: str
    state: str
    issuer: str

    @classmethod
    def parse(cls, query: Mapping[str, str], issuer: str) -> Self:
        """A refusal is for the person to read. Sent to the client's address, it would be an open redirect."""
        client = Client.of(query.get("client_id", ""))
        redirect_uri = client.redirect(query.get("redirect_uri", ""))
        if query.get("response_type") != "code":
            raise OAuthRefusal("unsupported_response_type", "The response_type must be code.")
        challenge = query.get("code_challenge", "")
        if query.get("code_challenge_method") != "S256" or not re.fullmatch(r"[A-Za-z0-9_-]{43}", challenge):
            raise OAuthRefusal("invalid_request", "The request needs a code_challenge, by the method S256.")
        require_resource(query.get("resource", ""), issuer)
        return cls(client, redirect_uri, challenge, query.get("state", ""), issuer)

    @property
    def host(self) -> str:
        """Where the answer goes."""
        return urlsplit(self.redirect_uri).hostname or ""

    def answer(self, **fields: str) -> str:
        """The address to send the browser to."""
        fields |= {"iss": self.issuer} | ({"state": self.state} if self.state else {})
        return self.redirect_uri + ("&" if "?" in self.redirect_uri else "?") + urlencode(fields)


class Consent(Model):
    """What a code stands for."""

    client_id: str
    redirect_uri: str
    challenge: str
    resource: str
    role: Role
    folder: str | None


def roles_to_give(caller: Caller) -> list[Role]:
    return [role for role in _ROLES if caller.may(role)]


def agree(access: Access, asked: Authorization, role: str, folder: str) -> str:
    """Return the address that takes a code to the client."""
    store, offered = access.store, roles_to_give(access.caller)
    if role not in offered:
        raise Forbidden("You cannot give an assistant that role.", hint=f"Choose from: {', '.join(offered)}.")
    scope, unmatched = access.read(lambda view: (view.scope(folder), view.unmatched(folder)))
    if unmatched and scope != access.caller.folder:
        raise NotFound(unmatched, hint="Check the spelling, or write a note in it first.")
    if len(list_connections(access).items) >= _MOST_CONNECTIONS:
        message = f"You have {_MOST_CONNECTIONS} connections, which is the limit."
        raise TooLarge(message, hint="Disconnect one first.", limit=_MOST_CONNECTIONS)
    consent = Consent(
        client_id=asked.client.id,
        redirect_uri=asked.redirect_uri,
        challenge=asked.challenge,
        resource=resource_of(asked.issuer),
        role=role,
        folder=scope or None,
    )
    code = secrets.token_hex(32)
    with store.control.transaction():
        sealed = seal(code.encode(), consent.model_dump_json().encode())
        Connections(store.control).add_code(
            code, access.caller.actor.prefix, sealed, store.clock() + _CODE_MS
        )
    return asked.answer(code=code)
