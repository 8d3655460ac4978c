"""More costly requests than there are threads. Holding what they need stands in for their being slow."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.errors import Busy
from notestore.operations.activity import activity
from notestore.operations.history import history
from notestore.operations.listing import list_notes
from notestore.operations.rollback.plan import rollback
from notestore.operations.search import search
from notestore.operations.writing import write
from notestore.search.tables import SEARCH
from notestore.text.large_text_lock import LONG_JOB, TURN
from notestore_api.running import run
from tests.api.web.visitor import Visitor

CROWD = 40


@pytest.fixture(autouse=True)
def _notes(access):
    for path, lines in (("huge", LONG_JOB), ("large", LONG_JOB // 2), ("small", 2)):
        write(access, path=path, content="a\nb\n", reason="test")
        write(access, path=path, content="\n" * lines, base_revision=1, reason="test", run=path)


def ask(operation, access, **fields):
    return asyncio.ensure_future(run(operation, access, operation.parse(fields)))


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        (history, {"path": "huge", "view": "diff"}),
        (history, {"path": "huge", "view": "blame"}),
        (activity, {"path": "huge"}),
        (rollback, {"run": "huge", "dryRun": True}),
        (search, {"q": "huge"}),
    ],
    ids=["diff", "blame", "activity", "rollback", "search"],
)
def test_a_crowd_of_costly_reads_keeps_no_cheaper_one_waiting(access, operation, fields):
    async def meanwhile():
        with SEARCH.file(access.store.data, access.record).lock(access), TURN:
            crowd = [ask(operation, access, **fields) for _ in range(CROWD)]
            async with asyncio.timeout(20):
                await ask(list_notes, access)
                await ask(history, access, path="small", view="diff")
                await ask(history, access, path="large", view="diff")
            assert not any(each.done() for each in crowd)
        return await asyncio.gather(*crowd)

    replies = [outcome.reply for outcome in asyncio.run(meanwhile())]
    assert replies == [operation.run(access, operation.parse(fields)).reply] * CROWD


@pytest.mark.settings(busy_seconds=0.5)
def test_a_costly_read_that_cannot_start_in_time_is_busy(access):
    async def meanwhile():
        with TURN:
            both = [ask(history, access, path="huge", view="diff") for _ in range(2)]
            with pytest.raises(Busy):
                await next(asyncio.as_completed(both))
        await asyncio.wait(both)

    asyncio.run(meanwhile())


def test_a_crowd_of_costly_pages_keeps_no_cheaper_page_waiting(access, client, key, api):
    visitor, crowd = Visitor(client).sign_in(key), 12
    huge = f"/blame/{api.read('huge')['id']}"
    with ThreadPoolExecutor(crowd + 1) as callers:
        with TURN:
            costly = [callers.submit(visitor.open, huge) for _ in range(crowd)]
            for _ in range(5):
                assert callers.submit(visitor.open, "/trash").result(20).status == 200
            assert not any(each.done() for each in costly)
        assert {each.result().status for each in costly} == {200}
