"""Exchanging a code for tokens, refreshing them, and giving them up.

Anyone may send these requests, so each looks for its code or token before it takes the tables' lock.
"""

import base64
import hmac
import re
from typing import NamedTuple

from notestore.change import Actor, fitted
from notestore.control.audit import Audit
from notestore.control.connections import Connections, Tokens
from notestore.control.keys import KeyRecord, Role, token_hash
from notestore.operations.oauth.clients import Client
from notestore.operations.oauth.consent import Consent
from notestore.operations.oauth.errors import OAuthRefusal
from notestore.operations.rights import Rights
from notestore.settings import DAY
from notestore.store import Store
from notestore.workspace.sealing import unseal

_IDLE_MS = 90 * DAY


class Granted(NamedTuple):
    tokens: Tokens
    role: Role


def exchange_code(
    store: Store, client: Client, resource: str, code: str, verifier: str, redirect_uri: str
) -> Granted:
    connections, now = Connections(store.control), store.clock()
    kept = connections.code(code)
    consent = Consent.model_validate_json(unseal(code.encode(), kept.consent) or b"") if kept else None
    if consent is None or (consent.client_id, consent.resource) != (client.id, resource):
        raise _invalid("The code is wrong, or was given to another client or for another resource.")
    if (redirect_uri or client.redirect_uris[0]) != consent.redirect_uri:
        raise _invalid("The redirect_uri is not the one that the code was sent to.")
    challenge = base64.urlsafe_b64encode(token_hash(verifier)).decode().rstrip("=")
    if not (
        re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", verifier)
        and hmac.compare_digest(challenge, consent.challenge)
    ):
        raise _invalid("The code_verifier does not match the code_challenge.")
    with store.control.transaction():
        kept = connections.code(code)
        if kept and kept.used_for:
            _end(store, kept.used_for, "its code was used twice")
        elif kept and now < kept.expires and (maker := store.keys.by_prefix(kept.maker)):
            _, key = store.keys.add(
                maker.workspace,
                fitted(client.name, store.settings.max_label_chars),
                consent.role,
                now,
                folder=consent.folder,
                owner=maker.owner or maker.label,
                expires=now + _IDLE_MS,
                kind="connection",
                maker=maker.prefix,
            )
            role, summary = _present_role(store, key, now), Rights(key.role, key.folder, None).summary
            by = Actor("user", maker.label, maker.prefix)
            Audit(store.control, key.workspace).add(now, by, "connect", key.prefix, summary)
            return Granted(connections.add(key.prefix, code, client.id, resource, now), role)
    # Outside the transaction, which would otherwise take back the ending.
    raise _invalid("The code has expired, or was used before.")


def refresh(store: Store, client: Client, resource: str, token: str) -> Granted:
    """A token that was replaced is in two hands, and nobody can tell whose: the connection ends."""
    connections, now = Connections(store.control), store.clock()
    found = connections.by_refresh_token(token)
    if found is None or (found.client, found.resource) != (token_hash(client.id), resource):
        raise _invalid("The refresh token is wrong, or was given to another client or for another resource.")
    with store.control.transaction():
        latest, key = connections.get(found.prefix), store.keys.by_prefix(found.prefix)
        if latest and key and hmac.compare_digest(latest.refresh, token_hash(token)):
            role = _present_role(store, key, now)
            store.keys.save(key._replace(expires=now + _IDLE_MS))
            return Granted(connections.rotate(key.prefix, token, now), role)
        _end(store, found.prefix, "a refresh token was used twice")
    raise _invalid("The refresh token was used before, so the connection has ended.")


def give_up(store: Store, client: Client, token: str) -> None:
    """Either kind of token ends its whole connection. An unknown one is no error (RFC 7009)."""
    connections = Connections(store.control)
    if found := connections.by_refresh_token(token) or connections.by_access_token(token, store.clock()):
        if found.client != token_hash(client.id):
            raise _invalid("The token was given to another client.")
        with store.control.transaction():
            _end(store, found.prefix, "the assistant gave it up")


def _present_role(store: Store, key: KeyRecord, now: int) -> Role:
    if (present := store.keys.in_effect(key)) is None or not present.is_valid(now):
        raise _invalid("The connection has ended, or whoever made it no longer has the rights.")
    return present.role


def _end(store: Store, prefix: str, why: str) -> None:
    if (key := store.keys.by_prefix(prefix)) and key.revoked is None:
        store.keys.revoke(key.workspace, prefix, now := store.clock())
        Audit(store.control, key.workspace).add(
            now, Actor("mcp", key.label, prefix), "revokeKey", prefix, why
        )


def _invalid(message: str) -> OAuthRefusal:
    return OAuthRefusal("invalid_grant", message)
