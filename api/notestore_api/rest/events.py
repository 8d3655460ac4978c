"""The activity log as server-sent events.

A stream reads the index at its own pace. Writers know nothing of it, whichever process they are in.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.requests import Request
from starlette.responses import Response

from notestore.admission import authenticate_from_loop
from notestore.errors import NotestoreError
from notestore.operations.activity import Events, Follow, follow
from notestore.operations.entries import Event
from notestore.operations.proposals.showing import Announcement, announcements
from notestore.operations.proposals.stored import proposals_of
from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.http.callers import bearer
from notestore_api.running import run

_POLL_SECONDS = 0.2
_STALLED_SECONDS = 60


async def stream_events(request: Request, access: Access, fields: dict[str, object]) -> Response:
    if last_seen := request.headers.get("last-event-id"):
        # A browser that reconnects sends this beside the address that it first asked for.
        fields["after"] = last_seen
    asked = follow.parse(fields)
    first = (await run(follow, access, asked)).reply
    secret, proposals = bearer(request), proposals_of(access)
    start = await in_thread(proposals.last_event) if asked.proposals else 0

    def announced(access: Access, after: int) -> list[tuple[int, Announcement | None]]:
        is_new = proposals.last_event() > after
        return access.read(lambda view: announcements(view, proposals, after)) if is_new else []

    async def messages() -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(comment="open")
        after = start
        with suppress(NotestoreError):
            async for each in _events_and_pauses(first, lambda: authenticate_from_loop(access.store, secret)):
                if isinstance(each, Event):
                    yield ServerSentEvent(each.model_dump_json(), id=str(each.id))
                elif asked.proposals:
                    for number, told in await in_thread(announced, each, after):
                        after = number
                        if told:
                            # With no id, so that a client which reconnects keeps its place in the log.
                            yield ServerSentEvent(told.model_dump_json(), event="proposal")

    return EventSourceResponse(messages(), sep="\n", send_timeout=_STALLED_SECONDS)


async def events_after(page: Events, authenticate: Callable[[], Awaitable[Access]]) -> AsyncIterator[Event]:
    """The page's events and all later ones. It ends on a refusal, which a reconnecting client hears."""
    with suppress(NotestoreError):
        async for each in _events_and_pauses(page, authenticate):
            if isinstance(each, Event):
                yield each


async def _events_and_pauses(
    page: Events, authenticate: Callable[[], Awaitable[Access]]
) -> AsyncIterator[Event | Access]:
    """After each pause it gives the caller's access, checked anew."""
    while True:
        # After the page was read, so that it holds nothing written since a revocation.
        access = await authenticate()
        for event in page.items:
            yield event
        while not page.more:
            await asyncio.sleep(_POLL_SECONDS)
            yield (access := await authenticate())
            if await _latest(access) != page.commit:
                break
        page = (await run(follow, access, Follow(after=page.after))).reply


async def _latest(access: Access) -> str:
    log = access.workspace.repository.log
    return access.latest or (await in_thread(log.latest) if log.is_shared else log.head())
