"""OAuth clients: one that sends each request by hand, and the SDK's own."""

import base64
import hashlib
import secrets
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from anyio import to_thread
from mcp import Client
from mcp.client.oauth import InMemoryOAuthStore, OAuthApp
from mcp.client.streamable_http import streamable_http_client

from notestore.control.sign_ins import SignIns
from notestore.operations.oauth.consent import Authorization, agree
from tests.api.mcp.agents import Reply
from tests.api.web.visitor import Visitor
from tests.support import ok

CALLBACK = "https://assistant.example/callback"


def as_member(client, store, member):
    """A browser with the cookie that a sign-in at the provider gives."""
    visitor = Visitor(client)
    visitor.client.cookies.set("notestore", SignIns(store.control).begin(member["id"], store.clock()))
    return visitor


def decide(visitor, address, **typed):
    """Send the consent form. The reply's redirect is not followed."""
    _, fields = visitor.open(address).form("/oauth/authorize")
    fields |= {"decision": "allow", "role": "write"} | typed
    return visitor.client.post("/oauth/authorize", data=fields, follow_redirects=False)


def answer_in(response):
    assert response.status_code == 303, response.text
    return dict(parse_qsl(urlsplit(response.headers["location"]).query))


class Assistant:
    def __init__(self, client, **metadata):
        self.client, self.verifier = client, secrets.token_urlsafe(48)
        plain = {"client_name": "helper", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        self.registered = ok(client.post("/oauth/register", json=plain | metadata), 201)
        self.id, self.tokens = self.registered["client_id"], {}

    def address(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": "http://127.0.0.1/mcp",
            "state": "a state & more",
        }
        return "/oauth/authorize?" + urlencode(
            {name: value for name, value in (query | changes).items() if value}
        )

    def code(self, visitor, **typed):
        return answer_in(decide(visitor, self.address(), **typed))["code"]

    def post(self, path, headers=None, **form):
        form = {name: value for name, value in ({"client_id": self.id} | form).items() if value}
        return self.client.post(path, data=form, headers=headers)

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return self.post("/oauth/token", **{"grant_type": "authorization_code"} | form | changes)

    def connect(self, visitor, **typed):
        self.tokens = ok(self.exchange(self.code(visitor, **typed)))
        return self

    def connect_as(self, access, folder):
        """Without the pages, as the workspace's first key."""
        maker = access.store.admit(access.store.keys.of(access.record.id)[0])
        query = dict(parse_qsl(urlsplit(self.address(resource=None)).query))
        answer = agree(
            maker, Authorization.parse(query, str(self.client.base_url).rstrip("/")), "write", folder
        )
        self.tokens = ok(self.exchange(dict(parse_qsl(urlsplit(answer).query))["code"]))
        return self

    def refresh(self, token=None, **changes):
        token = token or self.tokens["refresh_token"]
        response = self.post("/oauth/token", grant_type="refresh_token", refresh_token=token, **changes)
        if response.is_success:
            self.tokens = response.json()
        return response

    def send(self, tool, arguments, origin=""):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        headers = {
            "Authorization": f"Bearer {self.tokens['access_token']}",
            "Accept": "application/json, text/event-stream",
        }
        body = message | {"params": {"name": tool, "arguments": arguments}}
        return self.client.post(f"{origin}/mcp", json=body, headers=headers)

    def call(self, tool, /, **arguments):
        return Reply(ok(self.send(tool, arguments))["result"]["content"][0]["text"])

    def works(self):
        status = self.send("list", {}).status_code
        assert status in (200, 401)
        return status == 200


def connect_by_sdk(agents, url, browse, *, name="helper", app=None, site="https://assistant.example"):
    """An agent that begins with no token. `browse` takes the consent page's address to the client's own."""

    def http(**options):
        transport = app and httpx2.ASGITransport(app)
        return httpx2.AsyncClient(transport=transport, timeout=120, trust_env=False, **options)

    async def authorize(auth, challenge):
        asked = await auth.start_authorization(challenge)
        await auth.finish_authorization(await to_thread.run_sync(browse, asked.url))

    oauth = OAuthApp(
        name,
        store=InMemoryOAuthStore(),
        redirect_uri=site + "/{issuer_hash}/callback",
        authorization_handler=authorize,
        http_client_factory=http,
    )
    auth = oauth.auth(f"{url}/mcp", user_id="tester")

    @asynccontextmanager
    async def connected():
        async with (
            http(auth=auth) as own,
            Client(streamable_http_client(f"{url}/mcp", http_client=own)) as client,
        ):
            yield client

    return agents._agent(connected()), auth
