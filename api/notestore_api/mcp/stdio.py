"""MCP over standard input and output, straight on the data folder."""

from dataclasses import replace

from mcp.server.stdio import stdio_server

from notestore.change import Actor, new_id, one_line
from notestore.control.keys import Role
from notestore.store import Access
from notestore.workspace.caller import Caller
from notestore_api.mcp.draining import run_to_the_end
from notestore_api.mcp.server import create_server

_UNNAMED = "agent"


async def serve_stdio(user: Access, role: Role, folder: str, label: str | None) -> None:
    """Serve one client, on behalf of the OS user, until it closes its end."""
    caller = Caller(user.caller.actor, role, folder, run=new_id("run"))

    def access_of(client_name: str) -> Access:
        longest = user.store.settings.max_label_chars
        name = label or one_line(client_name)[:longest].rstrip() or _UNNAMED
        actor = Actor("mcp", name, f"mcp:{name}", via=user.caller.actor.label)
        return replace(user, caller=caller._replace(actor=actor))

    # While this is open, the SDK sends whatever else is printed to standard error.
    async with stdio_server() as (incoming, outgoing), incoming, outgoing:
        await run_to_the_end(create_server(caller, access_of), incoming, outgoing.send)
