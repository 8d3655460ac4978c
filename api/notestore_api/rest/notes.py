"""Reading a note over REST: its three forms, and its ETag."""

from starlette.requests import Request
from starlette.responses import Response

from notestore.operations.read_cache import EncodedNote, read_encoded
from notestore.operations.reading import read
from notestore.store import Access
from notestore.workspace.view import NotQuick
from notestore_api.http.negotiation import JSON, MARKDOWN, NO_SNIFF, TEXT, preferred
from notestore_api.rest.endpoint import is_unchanged
from notestore_api.running import run
from notestore_api.text_form import reply_text

_HEADERS = NO_SNIFF | {"Vary": "Accept", "Cache-Control": "private, no-cache"}
_JSON_HEADERS = Response(None, 304, _HEADERS, JSON).raw_headers


class _JsonNote(Response):
    """Encoding the same headers anew would be a tenth of the cost of a cached read."""

    def __init__(self, note: EncodedNote, etag: str) -> None:
        self.status_code, self.body, self.background = 200, note.json, None
        self.raw_headers = [
            *_JSON_HEADERS,
            (b"etag", etag.encode()),
            (b"content-length", b"%d" % len(note.json)),
        ]


async def serve_note(request: Request, access: Access, fields: dict[str, object]) -> Response:
    media_type = preferred(request, JSON, TEXT, MARKDOWN)
    if media_type == JSON and len(fields) == 1:
        try:
            encoded = read_encoded(access, str(fields["path"]))
        except NotQuick:
            pass
        else:
            return _tagged(request, encoded, encoded.json, JSON, _HEADERS)
    note = (await run(read, access, read.parse(fields))).reply
    encoded, headers = EncodedNote.of(note), _HEADERS
    if media_type == MARKDOWN:
        headers = headers | {"Note-Revision": str(note.revision)}
        headers |= {"Proposal-Id": note.proposal_id} if note.proposal_id else {}
    body = (
        encoded.json
        if media_type == JSON
        else note.content
        if media_type == MARKDOWN
        else reply_text(read.name, note)
    )
    return _tagged(request, encoded, body, media_type, headers)


def _tagged(
    request: Request, note: EncodedNote, body: str | bytes, media_type: str, headers: dict[str, str]
) -> Response:
    """The tag covers the whole reply, so it also changes with a correction or a redaction."""
    # The text form differs in its first line every time.
    etag = (
        f'{"W/" if media_type == TEXT else ""}"{note.revision}-{note.digest}-{media_type.partition("/")[2]}"'
    )
    if is_unchanged(request, etag):
        return Response(status_code=304, headers=_HEADERS | {"ETag": etag})
    if media_type == JSON:
        return _JsonNote(note, etag)
    return Response(body, 200, headers | {"ETag": etag}, media_type)
