"""MCP over standard input and output, on the data folder or for a server."""

from collections.abc import Callable
from dataclasses import replace

from mcp.server.stdio import stdio_server

from notestore.change import Actor, one_line
from notestore.library.client import Client
from notestore.store import Access
from notestore.workspace.caller import Caller
from notestore_api.mcp.doors import Door, LocalDoor, RemoteDoor
from notestore_api.mcp.draining import run_to_the_end
from notestore_api.mcp.server import create_server

_UNNAMED = "agent"


async def serve_local(user: Access, caller: Caller, label: str | None) -> None:
    """On behalf of the OS user, with the rights and the run of `caller`."""

    def door_of(client_name: str) -> Door:
        longest = user.store.settings.max_label_chars
        name = label or one_line(client_name)[:longest].rstrip() or _UNNAMED
        actor = Actor("mcp", name, f"mcp:{name}", via=user.caller.actor.label)
        return LocalDoor(replace(user, caller=caller._replace(actor=actor)))

    await _serve(caller, door_of)


async def serve_remote(client: Client, caller: Caller) -> None:
    """`caller` only chooses what is offered. The server checks each request."""
    await _serve(caller, lambda _: RemoteDoor(caller, client))


async def _serve(caller: Caller, door_of: Callable[[str], Door]) -> None:
    """Serve one client until it closes its end."""
    # While this is open, the SDK sends whatever else is printed to standard error.
    async with stdio_server() as (incoming, outgoing), incoming, outgoing:
        await run_to_the_end(create_server(caller, door_of), incoming, outgoing.send)
