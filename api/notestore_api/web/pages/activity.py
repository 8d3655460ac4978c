"""The activity log, grouped by run and by change, and kept up to date."""

from collections.abc import AsyncIterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.responses import Response

from notestore.errors import NotestoreError
from notestore.operations.activity import activity, follow
from notestore.operations.browsing import MOST_IN_A_DAY, per_day
from notestore.operations.change_summary import change_summary
from notestore.operations.entries import Entry, FieldChange
from notestore.operations.keys import list_keys
from notestore.threads import in_thread
from notestore.times import format_time, parse_time
from notestore_api.rest.events import events_after
from notestore_api.running import run
from notestore_api.web.visit import Visit, page
from notestore_api.web.word_diff import Piece, marked

_EXCERPT_LINES = 3
_STALLED_SECONDS = 60


class Run(NamedTuple):
    """Neighbouring changes of one key and one run; a change that has no run stands alone."""

    first: Entry
    changes: list[list[Entry]]


def _runs(entries: list[Entry]) -> list[Run]:
    runs = []
    for _, together in groupby(entries, lambda each: (each.actor, each.run, each.run or each.change_id)):
        changes = [list(change) for _, change in groupby(together, lambda each: each.change_id)]
        runs.append(Run(changes[0][0], changes))
    return runs


def _excerpt(body: FieldChange) -> tuple[list[list[Piece]], list[list[Piece]]]:
    old, new = (
        [line.rstrip("\r") for line in str(text or "").split("\n") if line.strip()][:_EXCERPT_LINES]
        for text in (body.from_, body.to)
    )
    return marked(old, new)


def _can_undo(visit: Visit, entries: list[Entry]) -> bool:
    return any(
        entry.op not in ("correct", "redact")
        and entry.path
        and entry.kind
        and visit.may_change(entry.path, entry.kind)
        for entry in entries
    )


def _undo_selector(visit: Visit, entries: list[Entry]) -> dict[str, object]:
    """The page's filters, ending at the newest listed entry so that what comes later is not undone unseen."""
    selector = visit.given("folder", "prefix", "run") | visit.times("since", "until")
    if entries:
        selector["until"] = format_time(parse_time(entries[0].created_at) + 1)
    return selector


def _feed(visit: Visit) -> Response:
    access, filters = visit.access, visit.given("folder", "prefix", "run") | visit.times("until")
    # Asked first, so that an entry which comes between the two is announced, and not lost.
    newest = follow(access).after
    try:
        found = activity(access, **filters | visit.times("since") | visit.given("before"))
        days = per_day(access, **filters).items
    except NotestoreError as error:
        return visit.page(
            "activity", error, keys={}, runs=[], days=[], next_before=None, newest=None, notice=None
        )
    keys = {key.prefix: key.label for key in list_keys(access).items} if access.caller.may("master") else {}
    return visit.page(
        "activity",
        runs=_runs(found.items),
        summaries={
            change: change_summary(access, change_id=change, **visit.given("folder"))
            for change in {entry.change_id for entry in found.items}
        },
        undo_selector=_undo_selector(visit, found.items),
        can_undo=partial(_can_undo, visit),
        notice=found.notice,
        next_before=found.next_before,
        days=days,
        most_in_a_day=MOST_IN_A_DAY,
        keys={entry.actor.id: entry.actor.name for entry in found.items} | keys,
        excerpt=_excerpt,
        newest=None if visit["before"] else newest,
    )


async def _live(visit: Visit) -> Response:
    """Stream an event for each new entry, on which the page's script reloads the feed."""
    after = visit.request.headers.get("last-event-id") or visit["after"] or None
    first = (await run(follow, visit.access, follow.parse({"after": after}))).reply

    async def messages() -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(comment="open")
        async for event in events_after(first, lambda: in_thread(visit.signed_in)):
            yield ServerSentEvent("new", id=str(event.id))

    return EventSourceResponse(messages(), sep="\n", send_timeout=_STALLED_SECONDS)


ROUTES = [page("/activity", _feed), page("/activity/live", _live)]
