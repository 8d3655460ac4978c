"""The server's side of `git push`. Git's own `receive-pack` would move the ref, so this speaks for it."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from notestore.errors import InvalidRequest, NotestoreError
from notestore.push.receiving import Accepted, Push, Update, advertised, receive
from notestore.push.refusals import too_large
from notestore.storage.log import BRANCH
from notestore.store import Access
from notestore.threads import Threads, in_thread
from notestore_api.git.bodies import body_chunks
from notestore_api.git.packets import (
    DATA,
    FLUSH,
    MESSAGES,
    as_text,
    banded,
    not_git,
    packet,
    read_section,
    shown,
)
from notestore_api.http.errors import as_refusal

# Deleting is offered so that the client sends such a push, and hears why it is refused.
# libgit2 cannot read object-format as the last one.
_CAPABILITIES = "object-format=sha1 report-status side-band-64k ofs-delta delete-refs atomic push-options"
_UPDATE = re.compile(r"([0-9a-f]{40}) ([0-9a-f]{40}) ([^\0-\x20]{1,1024})(?:\0(.*))?")
_SHALLOW = re.compile(r"shallow ([0-9a-f]{40})")
_MOST_LINES = 10_000
_LONGEST_LINE = 4096
_KEEP_ALIVE_SECONDS = 5
_WORDS = {"add": "added", "update": "updated", "move": "moved", "delete": "deleted"}

# A push can take minutes, and must not use up the threads that serve reads.
_THREADS = Threads(4)

log = logging.getLogger(__name__)


class _PushRequest(NamedTuple):
    updates: list[Update]
    shallow: list[str]
    capabilities: list[str]
    options: list[str]


async def advertise(request: Request, access: Access) -> Response:
    tip, earlier = await in_thread(advertised, access)
    lines = [f"{tip} {BRANCH}\0{_CAPABILITIES}", *(f"{oid} .have" for oid in earlier)]
    refs = b"".join(packet(f"{line}\n".encode()) for line in lines)
    return Response(packet(b"# service=git-receive-pack\n") + FLUSH + refs + FLUSH)


async def answer(request: Request, access: Access) -> Response:
    held = ExitStack()
    try:
        scratch = await in_thread(held.enter_context, access.store.scratch())
        body = held.enter_context((scratch / "request").open("w+b"))
        whole = await _spool(request, body, access.store.settings.max_push_bytes)
        sent = await in_thread(_parse, body)
        if not sent.updates:
            # Before a large body, git sends an empty one to learn whether its key is good.
            return Response()
        # From here the thread owns the scratch folder, and finishes whether or not the client waits.
        work = asyncio.ensure_future(
            _THREADS.run(_take, access, sent, body if whole else None, scratch, held.pop_all())
        )
    finally:
        await in_thread(held.close)
    return StreamingResponse(_awaited(work, "side-band-64k" in sent.capabilities))


async def _spool(request: Request, body: BinaryIO, limit: int) -> bool:
    """Whether it all fitted. The rest is read and dropped: git shows no reply until it has sent it all."""
    size = 0
    async for chunk in body_chunks(request):
        if size <= limit:
            await in_thread(body.write, chunk)
        size += len(chunk)
    return size <= limit


def _parse(body: BinaryIO) -> _PushRequest:
    body.seek(0)
    sent = _PushRequest([], [], [], [])
    for line in _section(body):
        if found := _SHALLOW.fullmatch(line):
            sent.shallow.append(found[1])
        elif found := _UPDATE.fullmatch(line):
            sent.updates.append(Update(found[1], found[2], found[3]))
            sent.capabilities.extend((found[4] or "").split())
        else:
            raise not_git()
    if "push-options" in sent.capabilities:
        sent.options.extend(_section(body))
    return sent


def _section(body: BinaryIO) -> list[str]:
    lines = [
        line[:_LONGEST_LINE].decode(errors="replace") for line in islice(read_section(body), _MOST_LINES)
    ]
    if len(lines) == _MOST_LINES:
        raise not_git()
    return lines


def _take(access: Access, sent: _PushRequest, pack: BinaryIO | None, scratch: Path, held: ExitStack) -> bytes:
    try:
        with held:
            if pack is None:
                limit = access.store.settings.max_push_bytes
                raise too_large(f"The push is over {limit:,} bytes.", limit)
            accepted = receive(access, Push(sent.updates, sent.shallow, _run(sent.options)), pack, scratch)
    except Exception as error:
        if not isinstance(error, NotestoreError | OSError):
            log.exception("A push to %s failed: %s", access.record.name, getattr(error, "stderr", error))
        refusal = as_refusal(error)
        return _report(sent, _explained(refusal), refusal.message)
    return _report(sent, _summary(accepted, sent.updates[0].ref), None)


def _run(options: Sequence[str]) -> str | None:
    run = None
    for option in options:
        name, _, run = option.partition("=")
        if name != "run":
            raise InvalidRequest(f"There is no push option {name}.", hint="The only one is -o run=TAG.")
    return run


def _explained(refusal: NotestoreError) -> list[str]:
    return [
        f"Refused: {refusal.message}",
        *(f"  - {problem}" for problem in refusal.details.get("problems", ())),
        refusal.hint,
        *(f"    {command}" for command in refusal.details.get("commands", ())),
    ]


def _summary(accepted: Accepted, ref: str) -> list[str]:
    counts = ", ".join(f"{count:,} {_WORDS[op]}" for op, count in sorted(accepted.counts.items()))
    return [
        f"Saved as change {accepted.change_id}: {counts}." if counts else "Accepted. No note changed.",
        *(f"  - {notice}" for notice in accepted.notices),
        "Run git pull --rebase " + ("before your next push." if ref == BRANCH else "to see the result."),
    ]


def _report(sent: _PushRequest, lines: Sequence[str], refusal: str | None) -> bytes:
    status = b""
    if "report-status" in sent.capabilities:
        verdicts = (
            f"ng {ref} {shown(refusal[:300])}" if refusal else f"ok {ref}" for *_, ref in sent.updates
        )
        status = b"".join(packet(f"{line}\n".encode()) for line in ("unpack ok", *verdicts)) + FLUSH
    if "side-band-64k" not in sent.capabilities:
        return status
    return banded(MESSAGES, as_text(lines)) + banded(DATA, status) + FLUSH


async def _awaited(report: asyncio.Future[bytes], has_bands: bool) -> AsyncIterator[bytes]:
    """Empty packets keep a proxy from giving up on a long push."""
    while not (await asyncio.wait([report], timeout=_KEEP_ALIVE_SECONDS))[0]:
        if has_bands:
            yield packet(DATA)
    yield report.result()
