"""The git program's `upload-pack`, as a response that goes no faster than its reader."""

import os
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from pathlib import Path

import anyio
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from notestore.git.program import git_environment, running_git
from notestore.storage.log import BRANCH
from notestore.threads import in_thread

_CHUNK = 256 * 1024
_STALLED_SECONDS = 300
_SETTINGS = ("uploadpack.hideRefs=refs", f"uploadpack.hideRefs=!{BRANCH}", "uploadpack.allowSidebandAll=true")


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
            self.body_iterator = self._output(await in_thread(self._start))
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send_in_time)
        finally:
            await in_thread(self._held.close)

    async def _output(self, pipe: int) -> AsyncIterator[bytes]:
        """Not through a pipe transport: uvloop's closes the descriptor twice, by when it may be another's."""
        yield self._opening
        while True:
            await anyio.wait_readable(pipe)
            if not (chunk := os.read(pipe, _CHUNK)):
                return
            yield chunk

    def _start(self) -> int:
        """Return the pipe that git writes to."""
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
                    stderr=subprocess.DEVNULL,
                    environment=git_environment() | {"GIT_PROTOCOL": f"version={self._version}"},
                    detached=True,
                )
            )
        assert git.stdout
        return git.stdout.fileno()
