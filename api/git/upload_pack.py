"""The git program's `upload-pack`, as a response that goes no faster than its reader."""

import os
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import anyio
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from api.running import in_thread
from notestore.git.head import BRANCH
from notestore.git.program import git_environment

_CHUNK = 256 * 1024
_SETTINGS = ("uploadpack.hideRefs=refs", f"uploadpack.hideRefs=!{BRANCH}", "uploadpack.allowSidebandAll=true")


class UploadPack(StreamingResponse):
    def __init__(
        self, repository: Path, version: int, request: bytes | None, *, opening: bytes = b""
    ) -> None:
        """With no request, git advertises what it has. `opening` is sent first."""
        self._repository, self._version, self._request = repository, version, request
        self._opening = opening
        super().__init__(())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        process = await in_thread(self._start)
        assert process.stdout
        with process.stdout as pipe:
            try:
                self.body_iterator = self._output(pipe.fileno())
                await super().__call__(scope, receive, send)
            finally:
                await in_thread(_end, process)

    async def _output(self, pipe: int) -> AsyncIterator[bytes]:
        """Not through a pipe transport: uvloop's closes the descriptor twice, by when it may be another's."""
        yield self._opening
        while True:
            await anyio.wait_readable(pipe)
            if not (chunk := os.read(pipe, _CHUNK)):
                return
            yield chunk

    def _start(self) -> subprocess.Popen[bytes]:
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting))]
        command += ["upload-pack", "--strict", "--stateless-rpc"]
        if self._request is None:
            command.append("--advertise-refs")
        # A file, not a pipe: git answers while it reads, and the two pipes could block each other.
        with tempfile.TemporaryFile() as request:
            request.write(self._request or b"")
            request.seek(0)
            return subprocess.Popen(
                [*command, str(self._repository)],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=git_environment() | {"GIT_PROTOCOL": f"version={self._version}"},
                process_group=0,
            )


def _end(process: subprocess.Popen[bytes]) -> None:
    """The client may have hung up half way. The group also holds the `pack-objects` that git started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
