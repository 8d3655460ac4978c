"""notestore mcp"""

import signal
import sys
from collections.abc import Coroutine
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Literal

import typer

from notestore.change import Actor, new_id
from notestore.errors import InvalidRequest
from notestore.library.client import Client
from notestore.library.local import LocalClient
from notestore.operations.settings import describe
from notestore.store import Access, Store
from notestore.workspace.caller import Caller
from notestore.workspace.draft import checked_line
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import Data, examples, folder_option
from notestore_api.cli.output import print_notice

app = typer.Typer()


@app.command(
    epilog=examples(
        'claude mcp add --scope user notestore -- "$(which notestore)" mcp',
        "notestore mcp --role read --folder handbook",
        "notestore mcp --url https://notes.example.com",
    )
)
def mcp(
    label: Annotated[
        str | None, typer.Option(help="The agent's name in the history.", show_default="the client's name")
    ] = None,
    role: Annotated[
        Literal["read", "write"] | None, typer.Option(help="What the agent may do.", show_default="write")
    ] = None,
    folder: Annotated[str | None, folder_option("The only folder that the agent can see.")] = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    url: Url = None,
) -> None:
    """Serve an agent over MCP on standard input and output. No server is needed.

    An MCP client starts this command.
    """
    run = new_id("run")
    with open_client(url, data, workspace, agent_run=run) as client:
        if isinstance(client, LocalClient):
            _serve_here(client.access, role or "write", folder, label, run)
            return
        for option, value in {"--label": label, "--role": role, "--folder": folder}.items():
            if value is not None:
                raise InvalidRequest(
                    f"{option} does not work with a server, where the key decides it.",
                    hint=f"Leave it out, and use a key that was made with {option}.",
                )
        _serve_there(client, run)


def _serve_here(
    user: Access, role: Literal["read", "write"], folder: str | None, label: str | None, run: str
) -> None:
    label = None if label is None else checked_line(label, "label", user.store.settings.max_label_chars)
    if notice := user.read(lambda view: view.unmatched(folder)):
        print_notice(notice)
    caller = Caller(user.caller.actor, role, user.read(lambda view: view.scope(folder)), run=run)
    with _embedding(user.store):
        from notestore_api.mcp.stdio import serve_local

        _until_it_ends(serve_local(user, caller, label))


def _serve_there(client: Client, run: str) -> None:
    key = client(describe).key
    from notestore_api.mcp.stdio import serve_remote

    actor = Actor("mcp", key.label, key.prefix)
    caller = Caller(actor, key.role, key.folder or "", run=run, write_paths=key.write_paths)
    _until_it_ends(serve_remote(client, caller))


def _embedding(store: Store) -> AbstractContextManager[None]:
    """Load the model, if one is set, and fill in vectors whenever no other process does."""
    if not store.settings.embedding_model:
        return nullcontext()
    from notestore.jobs.loops import running
    from notestore.search.indexing import keep_embedded, keep_indexed
    from notestore.search.meaning.vectors import embedding_model

    embedding_model(store.settings)
    return running(store, [keep_indexed, keep_embedded])


def _until_it_ends(serving: Coroutine[None, None, None]) -> None:
    import asyncio

    # The SDK reads in a thread that nothing can interrupt. A change survives a kill whole, or not at all.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdin.isatty():
        print_notice("Waiting for an MCP client to speak. Ctrl-C ends this; --help says more.")
    try:
        asyncio.run(serving)
    except* BrokenPipeError:
        pass  # The client has gone, which is how a connection ends.
