"""One HTTP request from a known caller, handed to the SDK."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from notestore.store import Access
from notestore_api.mcp.doors import LocalDoor
from notestore_api.mcp.server import create_server


class Exchange(Response):
    """Each has a server of its own, so nothing of one key can be left over for the next."""

    def __init__(self, access: Access, body: bytes) -> None:
        super().__init__()
        self._unread: list[Message] = [{"type": "http.request", "body": body}]
        self._transport = StreamableHTTPSessionManager(
            create_server(access.caller, lambda _: LocalDoor(access)),
            stateless=True,
            json_response=True,
            max_request_body_size=access.store.settings.max_body_bytes,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async with self._transport.run():
            await self._transport.handle_request(scope, receive_again, send)
