"""The git program's `upload-pack`, as a response that goes no faster than its reader."""

import logging
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import anyio
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from notestore.git.program import complaint, git_environment, require_success, running_git
from notestore.storage.log import BRANCH
from notestore.threads import in_thread
from notestore_api.git.packets import as_text, packet
from notestore_api.http.negotiation import NO_SNIFF

_CHUNK = 256 * 1024
_STALLED_SECONDS = 300
_SETTINGS = ("uploadpack.hideRefs=refs", f"uploadpack.hideRefs=!{BRANCH}", "uploadpack.allowSidebandAll=true")

log = logging.getLogger(__name__)


class UploadPack(StreamingResponse):
    def __init__(
        self,
        repository: Path,
        version: int,
        request: bytes | None,
        *,
        opening: bytes = b"",
        held: ExitStack | None = None,
    ) -> None:
        """With no request, git advertises what it has. `opening` is sent first, and `held` closed last."""
        self._repository, self._version, self._request = repository, version, request
        self._opening = opening
        self._held = held or ExitStack()
        super().__init__(())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            # A reader that has stalled must not keep packs that a redaction has removed.
            with anyio.fail_after(_STALLED_SECONDS):
                await send(message)

        try:
            git, errors = await in_thread(self._start)
            # The status waits for git's first bytes, so that a git that cannot start is not a success.
            first = await _read(git)
            if not first and self._request is None and (cause := await in_thread(self._failure, git, errors)):
                await PlainTextResponse(as_text([cause]), 500, NO_SNIFF)(scope, receive, send)
                return
            self.body_iterator = self._output(git, errors, first)
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send_in_time)
        finally:
            await in_thread(self._held.close)

    async def _output(
        self, git: subprocess.Popen[bytes], errors: IO[bytes], chunk: bytes
    ) -> AsyncIterator[bytes]:
        silent = not chunk
        if not silent:
            yield self._opening
        while chunk:
            yield chunk
            chunk = await _read(git)
        # Once git has begun to answer, it tells the client of a failure itself.
        if (cause := await in_thread(self._failure, git, errors)) and silent:
            yield packet(b"ERR " + as_text([cause]))

    def _failure(self, git: subprocess.Popen[bytes], errors: IO[bytes]) -> str | None:
        """If git failed, log why, and return what to tell the client."""
        try:
            require_success(git, errors)
        except subprocess.CalledProcessError as error:
            log.error("git upload-pack failed in %s: %s", self._repository.name, cause := complaint(error))
            # Where the data folder lies is for the operator alone.
            return f"Git failed on the server: {cause.replace(f'{self._repository.parent}/', '')}"
        return None

    def _start(self) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        """Return git, and the file that takes its standard error."""
        errors = self._held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        arguments = [word for setting in _SETTINGS for word in ("-c", setting)]
        arguments += ["upload-pack", "--strict", "--stateless-rpc"]
        if self._request is None:
            arguments.append("--advertise-refs")
        # A file, not a pipe: git answers while it reads, and the two pipes could block each other.
        with tempfile.TemporaryFile() as request:
            request.write(self._request or b"")
            request.seek(0)
            git = self._held.enter_context(
                running_git(
                    self._repository,
                    *arguments,
                    str(self._repository),
                    stdin=request,
                    stderr=errors,
                    environment=git_environment() | {"GIT_PROTOCOL": f"version={self._version}"},
                    detached=True,
                )
            )
        return git, errors


async def _read(git: subprocess.Popen[bytes]) -> bytes:
    """Not through a pipe transport: uvloop's closes the descriptor twice, by when it may be another's."""
    assert git.stdout
    await anyio.wait_readable(git.stdout)
    return os.read(git.stdout.fileno(), _CHUNK)
