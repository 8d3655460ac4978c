"""OAuth's requests and replies, read and written by the SDK's models.

The SDK's handlers are not used: they need clients' secrets in the clear, and do not check the resource.
"""

import base64
import json
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus

from mcp.server.auth.handlers.token import AuthorizationCodeRequest, RefreshTokenRequest
from mcp.shared.auth import (
    OAuthClientInformationFull,
    OAuthClientMetadata,
    OAuthMetadata,
    OAuthToken,
    ProtectedResourceMetadata,
)
from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response

from notestore.control.connections import ACCESS_SECONDS
from notestore.operations.oauth import tokens
from notestore.operations.oauth.clients import Client
from notestore.operations.oauth.consent import require_resource, resource_of
from notestore.operations.oauth.errors import OAuthRefusal
from notestore.store import Store

_GRANTS = ["authorization_code", "refresh_token"]
_METHODS = ["none", "client_secret_post", "client_secret_basic"]


class Call(NamedTuple):
    store: Store
    issuer: str
    headers: Headers
    body: bytes


def describe_resource(call: Call) -> Response:
    fields = {"resource": resource_of(call.issuer), "authorization_servers": [call.issuer]}
    return _reply(ProtectedResourceMetadata.model_validate(fields | {"resource_name": "notestore"}))


def describe_server(call: Call) -> Response:
    fields = {
        "issuer": call.issuer,
        "authorization_endpoint": f"{call.issuer}/oauth/authorize",
        "token_endpoint": f"{call.issuer}/oauth/token",
        "registration_endpoint": f"{call.issuer}/oauth/register",
        "revocation_endpoint": f"{call.issuer}/oauth/revoke",
        "response_modes_supported": ["query"],
        "grant_types_supported": _GRANTS,
        "token_endpoint_auth_methods_supported": _METHODS,
        "revocation_endpoint_auth_methods_supported": _METHODS,
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": True,
    }
    return _reply(OAuthMetadata.model_validate(fields))


def register(call: Call) -> Response:
    try:
        asked = OAuthClientMetadata.model_validate_json(call.body)
    except ValidationError as error:
        raise _malformed("invalid_client_metadata", error) from None
    method = asked.token_endpoint_auth_method or "client_secret_basic"
    if method not in _METHODS or "authorization_code" not in asked.grant_types or not asked.redirect_uris:
        message = (
            f"A client needs redirect_uris, the grant authorization_code, and one of {', '.join(_METHODS)}."
        )
        raise OAuthRefusal("invalid_client_metadata", message)
    # The model's addresses are normalised, and the client will send them as it wrote them.
    uris = json.loads(call.body)["redirect_uris"]
    client, secret = Client.register(asked.client_name or "", uris, public=method == "none")
    registered = OAuthClientInformationFull(
        client_id=client.id,
        client_secret=secret,
        client_secret_expires_at=0 if secret else None,
        client_name=client.name,
        redirect_uris=None,
        token_endpoint_auth_method=method,
        grant_types=_GRANTS,
    )
    fields = registered.model_dump(mode="json", exclude_none=True)
    return JSONResponse(fields | {"redirect_uris": client.redirect_uris}, 201)


def token(call: Call) -> Response:
    client, form = _client_and_form(call)
    resource = resource_of(call.issuer)
    require_resource(form.get("resource", ""), call.issuer)
    try:
        if form.get("grant_type") == "authorization_code":
            asked = AuthorizationCodeRequest.model_validate(form)
            # The model's address is normalised, and this one is compared as it was sent.
            sent_to = form.get("redirect_uri", "")
            granted = tokens.exchange_code(
                call.store, client, resource, asked.code, asked.code_verifier, sent_to
            )
        elif form.get("grant_type") == "refresh_token":
            old = RefreshTokenRequest.model_validate(form).refresh_token
            granted = tokens.refresh(call.store, client, resource, old)
        else:
            raise OAuthRefusal("unsupported_grant_type", f"The grant_type must be {' or '.join(_GRANTS)}.")
    except ValidationError as error:
        raise _malformed("invalid_request", error) from None
    (access, refresh), role = granted
    return _reply(
        OAuthToken(access_token=access, refresh_token=refresh, expires_in=ACCESS_SECONDS, scope=role)
    )


def revoke(call: Call) -> Response:
    client, form = _client_and_form(call)
    if "token" not in form:
        raise OAuthRefusal("invalid_request", "token is missing.")
    tokens.give_up(call.store, client, form["token"])
    return Response()


def _client_and_form(call: Call) -> tuple[Client, dict[str, str]]:
    scheme, _, login = call.headers.get("authorization", "").partition(" ")
    try:
        pairs = parse_qsl(call.body.decode(), errors="strict")
        basic = base64.b64decode(login).decode().split(":", 1) if scheme.lower() == "basic" else []
    except ValueError:
        raise OAuthRefusal("invalid_request", "The form or the login cannot be read.") from None
    pairs += zip(("client_id", "client_secret"), map(unquote_plus, basic), strict=False)
    if len(form := dict(pairs)) != len(set(pairs)):
        raise OAuthRefusal("invalid_request", "A field is given twice, with different values.")
    client = Client.of(form.get("client_id", ""))
    client.require_secret(form.get("client_secret", ""))
    return client, form


def _malformed(code: str, error: ValidationError) -> OAuthRefusal:
    first = error.errors()[0]
    return OAuthRefusal(code, f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}")


def _reply(model: BaseModel, status: int = 200) -> Response:
    return Response(model.model_dump_json(exclude_none=True), status, media_type="application/json")
