"""Keeping every webhook up with its workspace's log. Writers know nothing of it.

Each webhook with something to send has a task of its own, so a dead receiver holds up only itself.
"""

import asyncio
import logging
import random
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from httpx2 import AsyncHTTPTransport

from notestore.control.proposals import Proposals, webhooks_owed_events
from notestore.control.webhooks import WebhookRecord, Webhooks
from notestore.errors import NotestoreError
from notestore.store import Store
from notestore.threads import Threads
from notestore.webhooks.addresses import is_listed
from notestore.webhooks.messages import read_backlog, read_proposal_backlog
from notestore.webhooks.sending import Undelivered, connection, send

_POLL_SECONDS = 0.1
_POLLING_SHARE = 0.01
"""Of one core. With very many webhooks, the looks come further apart instead."""
_LONGEST_WAIT_SECONDS = 3600
_FRESH_SECONDS = 1
# Looking up a name takes a thread, and one name server that is down must not take them all.
_LOOK_UPS = 256
# Few, so that a burst to many receivers leaves the disk and the control database to the requests.
_DISK = Threads(4)

log = logging.getLogger(__name__)


def deliver(store: Store, stop: threading.Event) -> None:
    asyncio.run(_watch(store, stop))


async def _watch(store: Store, stop: threading.Event) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_LOOK_UPS, "notestore-look-up"))
    working: dict[str, asyncio.Task[None]] = {}
    look_at = 0.0
    while not stop.is_set():
        if time.monotonic() >= look_at:
            for id_ in [id_ for id_, task in working.items() if task.done()]:
                working.pop(id_).result()
            started = time.thread_time()
            for hook in _due(store, working):
                working[hook.id] = asyncio.create_task(_catch_up(store, hook.id))
            look_at = time.monotonic() + (time.thread_time() - started) / _POLLING_SHARE
        await asyncio.sleep(_POLL_SECONDS)


def _due(store: Store, working: Collection[str]) -> list[WebhookRecord]:
    now = store.clock()
    hooks = Webhooks(store.control).not_waiting(now, now + _LONGEST_WAIT_SECONDS * 1000)
    owed = webhooks_owed_events(store.control) if hooks else ()
    return [
        hook for hook in hooks if hook.id not in working and (hook.id in owed or not _is_settled(store, hook))
    ]


def _is_settled(store: Store, hook: WebhookRecord) -> bool:
    """Whether nothing is left to send. This does not open the workspace."""
    try:
        return store.log(store.workspaces.get(hook.workspace)).latest() == hook.settled
    except (NotestoreError, OSError):
        # Reading the log will fail too, and that is recorded where the operator looks.
        return False


async def _catch_up(store: Store, id_: str) -> None:
    try:
        await _send_backlog(store, id_)
    except Undelivered as failure:
        await _DISK.run(_back_off, store, id_, str(failure), failure.wait_seconds)
    except NotestoreError as error:
        await _DISK.run(_back_off, store, id_, f"The log could not be read ({error.code}).", 0)
    except Exception as error:
        # One webhook's trouble must not stop the others. The message is left out, as it may hold the URL.
        await _DISK.run(_back_off, store, id_, f"Sending failed ({type(error).__name__}).", 0)


async def _send_backlog(store: Store, id_: str) -> None:
    hooks = Webhooks(store.control)
    async with connection() as over:
        while hook := hooks.get(id_):
            if hook.maker and not is_listed(hook.url, store.settings):
                raise Undelivered("The operator no longer lists this address in NOTESTORE_WEBHOOK_URLS.")
            await _send_proposal_events(store, hook, over)
            backlog = await _DISK.run(read_backlog, store, hook)
            stale_at = time.monotonic() + _FRESH_SECONDS
            for message in backlog.messages:
                await send(over, hook, message, store.clock())
                # Only after the receiver has it: a crash in between repeats this one, and loses none.
                kept = await _DISK.run(hooks.advance, id_, message.position, store.clock())
                # What was read a while ago may have been redacted since.
                if not kept or time.monotonic() > stale_at:
                    break
            else:
                if backlog.settled:
                    await _DISK.run(hooks.settle, id_, backlog.position, backlog.settled)
                    return


async def _send_proposal_events(store: Store, hook: WebhookRecord, over: AsyncHTTPTransport) -> None:
    """One page of them. While more are owed, the webhook stays due."""
    proposals, hooks = Proposals(store.control, hook.workspace), Webhooks(store.control)
    if not await _DISK.run(proposals.owes_events, hook.id):
        return
    backlog = await _DISK.run(read_proposal_backlog, store, hook)
    stale_at = time.monotonic() + _FRESH_SECONDS
    for message in backlog.messages:
        await send(over, hook, message, store.clock())
        await _DISK.run(proposals.set_announced, hook.id, message.position)
        kept = await _DISK.run(hooks.advance, hook.id, hook.position, store.clock())
        if not kept or time.monotonic() > stale_at:
            return
    await _DISK.run(proposals.set_announced, hook.id, backlog.position)


def _back_off(store: Store, id_: str, cause: str, at_least: int) -> None:
    hooks = Webhooks(store.control)
    if hook := hooks.get(id_):
        # Spread a little, so that webhooks which failed together do not all come back together.
        doubled = min(2 ** min(hook.failures, 20), _LONGEST_WAIT_SECONDS) * random.uniform(0.8, 1)
        seconds = min(max(doubled, at_least), _LONGEST_WAIT_SECONDS)
        hooks.postpone(id_, cause, store.clock() + int(seconds * 1000))
        log.warning("Webhook %s of %s: %s Next try in %.0f s.", id_, hook.workspace_name, cause, seconds)
