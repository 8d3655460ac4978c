"""The ASGI application: every way in that speaks HTTP."""

import gc
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from notestore.errors import Busy
from notestore.jobs.loops import CLUSTER_LOOPS, LOOPS, Loop, running
from notestore.monitor import Monitor
from notestore.settings import Settings
from notestore.store import Store
from notestore.threads import in_thread
from notestore_api.git import routes as git
from notestore_api.http.bodies import Room
from notestore_api.http.callers import store_of
from notestore_api.http.cors import ApiCors
from notestore_api.http.errors import HANDLERS
from notestore_api.http.protocol import SHORTCUT
from notestore_api.mcp import routes as mcp
from notestore_api.memory import tune_allocator
from notestore_api.metrics import Counted, Metrics, serve_metrics
from notestore_api.oauth import routes as oauth
from notestore_api.rest.openapi import openapi
from notestore_api.rest.plain import PlainRequests
from notestore_api.rest.routes import rest_routes
from notestore_api.web import routes as web


def served_app() -> Starlette:
    """What each worker of `notestore serve` runs."""
    tune_allocator()
    settings = Settings()
    # Without an operator's key no one could read the metrics, so none are kept.
    monitor = Metrics() if settings.operator_key else Monitor()
    app = create_app(Store(settings, monitor=monitor), CLUSTER_LOOPS if settings.database_url else LOOPS)
    # What has been imported stays, and need not be searched for garbage between requests.
    gc.freeze()
    # By default, the objects of a dozen requests under way would be enough to start a search.
    gc.set_threshold(5000)
    # Beside a long merge, a small request waits this long for the GIL after each of its system calls.
    sys.setswitchinterval(0.001)
    return app


def create_app(store: Store, loops: Sequence[Loop] = ()) -> Starlette:
    """The store is closed at shutdown."""
    app = Starlette(
        routes=[
            *rest_routes(),
            Route("/healthz", _health),
            Route("/openapi.json", _openapi),
            Route("/metrics", serve_metrics),
            *mcp.ROUTES,
            *oauth.ROUTES,
            *git.ROUTES,
            *web.ROUTES,
        ],
        exception_handlers=HANDLERS,
        lifespan=_lifespan,
    )
    if origins := [
        each.strip().rstrip("/") for each in store.settings.cors_origins.split(",") if each.strip()
    ]:
        app.add_middleware(ApiCors, origins)
    if isinstance(store.monitor, Metrics):
        app.add_middleware(Counted, store.monitor)
    app.router.redirect_slashes = False
    app.state.store = store
    app.state.loops = loops
    app.state.room = Room()
    return app


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
    with app.state.store as store, running(store, app.state.loops):
        plain = PlainRequests(store)
        yield {} if store.rate_limit or store.settings.cors_origins else {SHORTCUT: plain.take}
        await plain.withdraw()


async def _health(request: Request) -> Response:
    if missing := await in_thread(store_of(request).missing_workspaces):
        raise Busy(
            f"The repositories of {len(missing)} of the workspaces are missing from the data folder.",
            hint="Check that its volume is mounted. notestore verify names them.",
        )
    return JSONResponse({"status": "ok"})


async def _openapi(request: Request) -> Response:
    return JSONResponse(await in_thread(openapi))
