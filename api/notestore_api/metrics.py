"""/metrics, in Prometheus form. Labels never hold a workspace, a path or a key."""

import math
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from notestore.backup.last_backup import last_backup
from notestore.control.webhooks import Webhooks
from notestore.durable import write_synced
from notestore.monitor import Monitor
from notestore.store import Store
from notestore.threads import in_thread
from notestore_api.http.callers import authenticate_operator
from notestore_api.http.errors import OPERATION

if TYPE_CHECKING:
    from prometheus_client import Metric

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Where this variable names a folder, each worker counts in a file there, and any of them adds all up."""

_SECONDS = (0.0002, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)
_FILE_BYTES = 512 * 1024
"""Room for every series of one kind in one worker."""
_CHANGES = (1, 2, 4, 8, 16, 32, 64, 128, 256)


class Metrics(Monitor):
    def __init__(self) -> None:
        # The library reads the variable when it is first imported.
        from prometheus_client import CollectorRegistry, Counter, Histogram

        if folder := os.environ.get(SHARED_FOLDER):
            _reserve(folder)
        registry = self._registry = CollectorRegistry()

        def histogram(name: str, text: str, *labels: str, buckets: tuple[float, ...] = _SECONDS) -> Histogram:
            return Histogram(name, text, labels, "notestore", registry=registry, buckets=buckets)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "notestore", registry=registry)

        self._requests = counter("requests", "Requests answered.", "operation", "status")
        self._latency = histogram("request_seconds", "Time until a reply began.", "operation")
        self._group = histogram("batch_size", "Changes that shared one sync.", buckets=_CHANGES)
        self._sync = histogram("sync_seconds", "Time to make a group of changes durable.")
        self._lag = histogram("index_lag_seconds", "Time by which the index followed the ref.")
        self._catch_up = counter("index_catch_up_seconds", "Time spent catching up and rebuilding indexes.")
        self._jobs = counter("jobs", "Background jobs that ended.", "job", "result")

    def answered(self, operation: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, status).inc()
        self._latency.labels(operation).observe(seconds)

    def published(self, changes: int, sync_seconds: float, index_seconds: float) -> None:
        self._group.observe(changes)
        self._sync.observe(sync_seconds)
        self._lag.observe(index_seconds)

    def caught_up(self, seconds: float) -> None:
        self._catch_up.inc(seconds)

    def job_ran(self, job: str, *, ok: bool) -> None:
        self._jobs.labels(job, "ok" if ok else "failed").inc()

    def exposition(self, store: Store) -> Response:
        from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
        from prometheus_client.multiprocess import MultiProcessCollector

        registry = self._registry
        if SHARED_FOLDER in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        gauges, begun = CollectorRegistry(), last_backup(store)
        values = {
            "failing_webhooks": (
                "Webhooks whose last delivery failed.",
                Webhooks(store.control).count_failing(),
            ),
            "backup_age_seconds": (
                "Since the last whole backup began.",
                math.inf if begun is None else (store.clock() - begun) / 1000,
            ),
        }
        gauges.register(_Gauges(values))
        return Response(
            generate_latest(registry) + generate_latest(gauges), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )


class _Gauges:
    """Values that are read from the store when they are asked for, so every worker gives the same."""

    def __init__(self, values: dict[str, tuple[str, float]]) -> None:
        self._values = values

    def collect(self) -> "list[Metric]":
        from prometheus_client.core import GaugeMetricFamily

        return [GaugeMetricFamily(f"notestore_{name}", *each) for name, each in self._values.items()]


def _reserve(folder: str) -> None:
    """The library would map sparse files, and touching a hole in one on a full disk kills the process."""
    for kind in ("counter", "histogram"):
        with suppress(FileExistsError):
            write_synced(f"{folder}/{kind}_{os.getpid()}.db", [bytes(_FILE_BYTES)], exclusive=True)


class Counted:
    """Middleware. It counts when a reply begins, since a stream may not end for days."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.answered(_operation(scope), message["status"], time.perf_counter() - started)
            await send(message)

        try:
            await self._app(scope, receive, counting)
        except Exception:
            if scope["type"] == "http":
                self._metrics.answered(_operation(scope), 500, time.perf_counter() - started)
            raise


def _operation(scope: Scope) -> str:
    if name := scope.get(OPERATION):
        return str(name)
    way_in = scope["path"].split("/", 2)[1:2]
    return str(way_in[0]) if way_in in (["mcp"], ["git"], ["healthz"], ["metrics"]) else "other"


async def serve_metrics(request: Request) -> Response:
    store = authenticate_operator(request)
    return (
        await in_thread(store.monitor.exposition, store) if isinstance(store.monitor, Metrics) else Response()
    )
