"""The query that keeps a node's reads fresh, when PostgreSQL is well and when it is not."""

import asyncio
import os
import signal

import psycopg
import pytest

from notestore.errors import Busy
from notestore.storage import shared_heads
from tests.cluster.services import sql


@pytest.fixture
def run(store, key):
    """Runs a function of the event loop's own SharedHeads."""

    async def with_heads(function):
        try:
            await function(store.cluster.heads())
        finally:
            store.cluster.heads().close()

    return lambda function: asyncio.run(with_heads(function))


def its_process(database):
    return sql(
        database,
        "SELECT max(pid) FROM pg_stat_activity WHERE query LIKE '%PREPARE heads%' AND state = 'idle'",
    )[0][0]


def test_each_of_a_crowd_gets_the_head_of_its_own_workspace(run, store, database):
    store.create_workspace("other")
    tips = dict(sql(database, "SELECT workspace, tip FROM heads"))
    # So many that the query does not fit the socket's buffer.
    tips |= {f"{number:0200}": None for number in range(30_000)}
    ((version,),) = sql(database, "SELECT version FROM cluster")

    async def ask(heads):
        assert await asyncio.gather(*map(heads.current, tips)) == [(version, tip) for tip in tips.values()]

    run(ask)


def test_a_request_does_not_share_a_query_that_began_before_it(run, database):
    async def ask(heads):
        version, _ = await heads.current("any")
        earlier = heads.current("any")
        await asyncio.sleep(0)
        sql(database, "UPDATE cluster SET version = version + 1")
        assert not earlier.done()
        assert await heads.current("any") == (version + 1, None)

    run(ask)


def test_a_connection_that_ended_between_requests_fails_none(run, database):
    async def ask(heads):
        first = await heads.current("any")
        sql(database, "SELECT pg_terminate_backend(%s, 10000)", its_process(database))
        await asyncio.sleep(0.2)
        assert await heads.current("any") == first

    run(ask)


def test_a_silent_database_is_busy_and_the_next_request_connects_anew(run, database, monkeypatch):
    async def ask(heads):
        first = await heads.current("any")
        os.kill(process := its_process(database), signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch:
                patch.setattr(shared_heads, "WAIT_SECONDS", 0.2)
                with pytest.raises(Busy, match="away"):
                    await heads.current("any")
            assert await heads.current("any") == first
        finally:
            os.kill(process, signal.SIGCONT)

    run(ask)


def test_a_database_that_goes_silent_just_after_connecting_is_busy_in_time(run, database, monkeypatch):
    monkeypatch.setattr(shared_heads, "WAIT_SECONDS", 1)
    blocked = (
        "SELECT pid FROM pg_stat_activity WHERE query LIKE '%PREPARE heads%' AND wait_event = 'relation'"
    )

    async def ask(heads):
        with psycopg.connect(database) as holder:
            holder.execute("LOCK notestore.heads")
            answer = heads.current("any")
            while not (found := await asyncio.to_thread(sql, database, blocked)):
                assert not answer.done()
            os.kill(found[0][0], signal.SIGSTOP)
            try:
                with pytest.raises(Busy, match="away"):
                    await asyncio.wait_for(answer, 4)
            finally:
                os.kill(found[0][0], signal.SIGCONT)
        assert await heads.current("any")

    run(ask)
