"""From a request's credentials to what it may reach."""

import hmac
import math
from dataclasses import replace
from functools import lru_cache

from starlette.requests import Request

from notestore.admission import authenticate_from_loop
from notestore.change import one_line
from notestore.errors import Unauthorized
from notestore.store import Access, Store
from notestore.threads import in_thread
from notestore.workspace.caller import Context
from notestore_api.http.headers import header

ARRIVED = "notestore.arrived"
"""Where in the ASGI scope the server may leave the time at which a request arrived."""

_USER_AGENT_CHARS = 256


def store_of(request: Request) -> Store:
    store: Store = request.scope["app"].state["store"]
    return store


def bearer(request: Request) -> str:
    return secret_in(header(request, b"authorization") or "")


def secret_in(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def context_of(request: Request) -> Context:
    """The server has already put a trusted proxy's forwarded address in place of the proxy's own."""
    return context_from(request.scope.get("client"), header(request, b"user-agent") or "")


def context_from(client: tuple[str, int] | None, agent: str) -> Context:
    return _context(client and client[0][:64], agent[:_USER_AGENT_CHARS])


@lru_cache(maxsize=256)
def _context(address: str | None, agent: str) -> Context:
    return Context(address and one_line(address), one_line(agent) or None)


async def authenticate(
    request: Request, secret: str, workspace: str | None, *, at_once: bool = False
) -> Access:
    """`at_once` says that nothing has been awaited since the request arrived."""
    arrived = request.scope.get(ARRIVED, math.inf) if at_once else math.inf
    access = await authenticate_from_loop(store_of(request), secret, workspace, context_of(request), arrived)
    # `notestore mcp --url` speaks REST for an agent, which gets an agent's guardrails and its run.
    if (run := header(request, b"notestore-agent-run")) is not None:
        access = as_agent(access, run)
    return await metered(access) if access.store.rate_limit else access


def as_agent(access: Access, run: str | None = None) -> Access:
    caller = access.caller
    actor = caller.actor._replace(kind="mcp", via=caller.owner)
    return replace(access, caller=caller._replace(actor=actor, run=run or caller.run))


async def metered(access: Access) -> Access:
    """Count one request against the key's rate limit."""
    if limit := access.store.rate_limit:
        await in_thread(limit.spend, access.caller.actor.prefix, access.store.clock())
    return access


def authenticate_operator(request: Request) -> Store:
    store = store_of(request)
    key = store.settings.operator_key
    if key is None or not hmac.compare_digest(
        bearer(request).encode("latin-1"), key.get_secret_value().encode()
    ):
        raise Unauthorized(
            "This route needs the operator's key.",
            hint="Start the server with NOTESTORE_OPERATOR_KEY, and send that as the bearer key.",
        )
    return store
