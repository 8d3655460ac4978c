"""Opening the REST API to programs in browsers. The pages, which trust a cookie, stay closed."""

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

_EXPOSED = (
    "Content-Disposition Content-Range ETag Export-As-Of Export-Thinned Idempotent-Replayed Note-Id"
    " Note-Revision Retry-After"
)


class ApiCors(CORSMiddleware):
    def __init__(self, app: ASGIApp, origins: list[str]) -> None:
        super().__init__(
            app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=_EXPOSED.split()
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope.get("path", "").startswith(("/api/", "/openapi.json"))
        await (super().__call__ if is_open else self.app)(scope, receive, send)
