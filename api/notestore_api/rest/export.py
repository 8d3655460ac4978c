"""Downloading an export. The web pages offer theirs through `serve_export` too."""

from starlette.requests import Request
from starlette.responses import Response

from notestore.export.archive import Archive
from notestore.export.contents import export
from notestore.store import Access
from notestore.threads import in_thread
from notestore.times import format_time
from notestore_api.http.downloads import BYTES, Streamed, file_headers
from notestore_api.rest.endpoint import Endpoint


async def serve_export(request: Request, access: Access, fields: dict[str, object]) -> Response:
    """`fields` may have format, at, folder and skipThinned."""
    parsed = export.parse(fields)
    day = format_time(access.store.clock() if parsed.at is None else parsed.at)[:10]
    headers = file_headers(f"{access.record.name}-{day}.{parsed.format}") | {"Cache-Control": "no-store"}
    archive = await in_thread(Archive, access, parsed)
    headers |= {"Export-As-Of": str(archive.contents.as_of), "Export-Thinned": str(archive.contents.thinned)}
    return Streamed(archive, 200, headers)


ENDPOINTS = [
    Endpoint(export, handler=serve_export, gives=("application/zip", BYTES)),
]
