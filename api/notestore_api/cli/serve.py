"""notestore serve"""

import os
import resource
import socket
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.operations.default_workspace import DEFAULT, create_default, first_key
from notestore.settings import Settings
from notestore.store import Store
from notestore_api.cli.options import Data, examples, settings_for

app = typer.Typer()

_OPEN_FILES = 8192
_SHUTDOWN_SECONDS = 30


@app.command(
    epilog=examples("notestore serve", "notestore serve --port 8471 --workers 2 --data ~/notes-data")
)
def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port; 0 picks a free one.", show_default="8470")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="How many processes.", show_default="1")] = None,
    data: Data = None,
) -> None:
    """Serve every workspace over HTTP."""
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from notestore.search.meaning.vectors import embedding_model
    from notestore_api.metrics import SHARED_FOLDER

    # Workers are new processes, and read their settings from the environment.
    for name, value in {"HOST": host, "PORT": port, "WORKERS": workers, "DATA": data}.items():
        if value is not None:
            os.environ[f"NOTESTORE_{name}"] = str(value)
    settings = settings_for(None)
    _allow_open_files()
    with _listen(settings) as listener, Store(settings) as store, ExitStack() as held:
        if settings.operator_key:
            os.environ[SHARED_FOLDER] = str(held.enter_context(store.scratch()))
        embedding_model(settings)
        create_default(store)
        _greet(listener, store, first_key(store))
        config = uvicorn.Config(
            "notestore_api.app:served_app",
            factory=True,
            workers=settings.workers,
            http="notestore_api.http.protocol:Protocol",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.trusted_proxies),
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        with suppress(KeyboardInterrupt):
            if settings.workers > 1:
                Multiprocess(config, sockets=[listener]).run()
            else:
                uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        message = f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}."
        raise InvalidRequest(message, hint="Choose another with --host or --port.") from None


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _greet(listener: socket.socket, store: Store, key: str | None) -> None:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    lines = [f"notestore is serving {store.data} at {address}"]
    if key:
        lines += [
            f"\nThe master key of the workspace {DEFAULT} is shown only now:\n\n  {key}\n\nTry it:\n",
            f"  curl -X PUT {address}/api/v0/workspaces/{DEFAULT}/notes/hello \\",
            f"    -H 'Authorization: Bearer {key}' \\",
            """    -d '{"content": "# Hello\\n", "reason": "first note"}'\n""",
            f"Or open {address} in a browser, and sign in with the key.",
        ]
    print("\n".join(lines), flush=True)
