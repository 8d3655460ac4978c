"""Reading a note over REST: its three forms, and its ETag."""

from starlette.requests import Request
from starlette.responses import Response

from notestore.operations.read_cache import EncodedNote, read_encoded
from notestore.operations.reading import read
from notestore.store import Access
from notestore.workspace.view import NotQuick
from notestore_api.http.json_replies import JsonReply
from notestore_api.http.negotiation import JSON, MARKDOWN, NO_SNIFF, TEXT, preferred
from notestore_api.rest.endpoint import is_unchanged
from notestore_api.running import run
from notestore_api.text_form import reply_text

_CACHE_HEADERS = {"Vary": "Accept", "Cache-Control": "private, no-cache"}
_HEADERS = NO_SNIFF | _CACHE_HEADERS
_CACHING = Response(None, 304, _CACHE_HEADERS).raw_headers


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


def json_reply(note: EncodedNote) -> Response:
    return JsonReply(note.json, 200, *_CACHING, (b"etag", _etag(note, JSON).encode()))


def _tagged(
    request: Request, note: EncodedNote, body: str | bytes, media_type: str, headers: dict[str, str]
) -> Response:
    if is_unchanged(request, etag := _etag(note, media_type)):
        return Response(status_code=304, headers=_HEADERS | {"ETag": etag})
    if media_type == JSON:
        return json_reply(note)
    return Response(body, 200, headers | {"ETag": etag}, media_type)


def _etag(note: EncodedNote, media_type: str) -> str:
    """It covers the whole reply, so it also changes with a correction or a redaction."""
    # The text form differs in its first line every time.
    weak = "W/" if media_type == TEXT else ""
    return f'{weak}"{note.revision}-{note.digest}-{media_type.partition("/")[2]}"'
