"""Fetching someone else's repository into a scratch one, without ever waiting on it for good."""

import os
import re
import selectors
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from notestore.change import one_line
from notestore.errors import InvalidRequest
from notestore.git.program import run_git, running_git, user_environment
from notestore.imports.address import PROTOCOLS, Address, require_no_query
from notestore.imports.clone import is_sha1
from notestore.progress import Progress, unwatched

_FETCHED = "refs/heads/fetched"
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$SOURCE_USER" "$SOURCE_PASSWORD"; }; f'
_RECEIVED = re.compile(rb"Receiving objects: +\d+% \((\d+)/(\d+)\)")
_COMPLAINT = re.compile(r"^(?:fatal|error|ssh|remote: error): (.+)|^(.*(?:denied|failed).*)", re.MULTILINE)
_KEPT_BYTES = 8192


class Unreachable(InvalidRequest):
    """Its message names the address, so it is for the operator alone."""


class Ref(NamedTuple):
    name: str
    oid: str


class Remote:
    """A repository to fetch from. Git runs with the user's configuration, for credentials and proxies."""

    def __init__(
        self, address: Address, scratch: Path, timeout: float, progress: Progress = unwatched
    ) -> None:
        self.repository = scratch / "fetched.git"
        self._address = address
        # Git reads a bundle in silence, however large it is.
        self._timeout = None if address.is_path and os.path.isfile(address.url) else timeout
        self._progress = progress
        try:
            require_no_query(address)
        except InvalidRequest as error:
            raise Unreachable(error.message, hint=error.hint) from None
        self._create("sha1")

    def find(self, branch: str | None = None) -> Ref | None:
        """A branch, by default the repository's own choice. None if it has no commits."""
        listed = self._git("ls-remote", "origin", "HEAD", "refs/heads/*").decode(errors="surrogateescape")
        refs = {name: oid for oid, name in re.findall(r"(?m)^(\w+)\t(HEAD|refs/heads/.+)$", listed)}
        if not refs:
            return None
        if not is_sha1(next(iter(refs.values()))):
            shutil.rmtree(self.repository)
            self._create("sha256")
        # A bundle often has no HEAD, and a bare repository one that names no branch.
        usual = ["HEAD", "refs/heads/main", "refs/heads/master", *(refs if len(refs) == 1 else ())]
        for name in [f"refs/heads/{branch}"] if branch else usual:
            if name in refs:
                return Ref(name, refs[name])
        raise Unreachable(
            f"{self._address.shown} has no {f'branch {branch}' if branch else 'default branch'}.",
            hint="Check its branches with git ls-remote.",
        )

    def fetch(self, ref: Ref, depth: int | None = None) -> str:
        """Return the tip, which may have moved since `find`. With no depth, all that is lacking comes."""
        options = ["--progress", "--keep", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        if depth:
            options.append(f"--depth={depth}")
        else:
            options.append("--unshallow" if (self.repository / "shallow").exists() else "--update-shallow")
        try:
            self._git("fetch", *options, "origin", f"+{ref.name}:{_FETCHED}")
        except Unreachable as error:
            # A repository that is served as plain files can only be fetched whole.
            if depth and "support shallow" in error.message:
                return self.fetch(ref)
            raise
        return run_git(self.repository, "rev-parse", _FETCHED).decode().strip()

    def _create(self, object_format: str) -> None:
        run_git(
            self.repository, "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}"
        )

    def _git(self, *arguments: str) -> bytes:
        with (
            tempfile.TemporaryFile(dir=self.repository) as output,
            running_git(
                self.repository, *arguments, stdout=output, environment=self._environment(), detached=True
            ) as process,
        ):
            with _killed_with_us(process):
                said = self._listen(process)
            if process.wait():
                raise self._failure(_cause(said))
            output.seek(0)
            return output.read()

    def _listen(self, process: "subprocess.Popen[bytes]") -> bytes:
        """Return the end of git's standard error. It reports progress there, so silence means stuck."""
        assert process.stderr
        said = b""
        with selectors.DefaultSelector() as selector, suppress(subprocess.TimeoutExpired):
            selector.register(process.stderr, selectors.EVENT_READ)
            while selector.select(self._timeout):
                if not (more := os.read(process.stderr.fileno(), _KEPT_BYTES)):
                    process.wait(self._timeout)
                    return said
                said = (said + more)[-_KEPT_BYTES:]
                for done, total in _RECEIVED.findall(more)[-1:]:
                    self._progress("Fetching", int(done), int(total))
        # An ssh master that git started can hold the pipe open after git has gone.
        if process.poll() is not None:
            return said
        raise self._failure(f"it gave no answer for {self._timeout:g} seconds")

    def _failure(self, cause: str) -> Unreachable:
        address = self._address
        return Unreachable(
            f"{address.shown} could not be fetched: {cause}.",
            hint="Check that git clone can read it."
            if address.is_path
            else "Check that git ls-remote can read it without asking for a password or a host key.",
        )

    def _environment(self) -> dict[str, str]:
        address = self._address
        # As configuration, the address can never be taken for an option, and is written to no file.
        settings = [
            ("remote.origin.url", address.url),
            ("core.hooksPath", os.devnull),
            ("maintenance.auto", "false"),
            ("gc.auto", "0"),
        ]
        kept = user_environment()
        if address.user is not None:
            host = "/".join(address.url.split("/")[:3])
            if address.password is None:
                settings.append((f"credential.{host}.username", address.user))
            else:
                # Git would otherwise hand the password to the user's own helpers, to be stored.
                settings.append(("credential.helper", ""))
            settings.append((f"credential.{host}.helper", _HELPER))
            kept |= {"SOURCE_USER": address.user, "SOURCE_PASSWORD": address.password or ""}
        for number, (key, value) in enumerate(settings):
            kept |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return kept | {
            "GIT_CONFIG_COUNT": str(len(settings)),
            "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ASKPASS": "",
        }


@contextmanager
def _killed_with_us(git: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Have a watcher kill git and its helpers if this process is killed, which closes the watcher's pipe."""
    watch = ["sh", "-c", 'read _; kill -s KILL -- "-$0"', str(git.pid)]
    with subprocess.Popen(
        watch,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            if git.returncode is not None:
                watcher.kill()


def _cause(said: bytes) -> str:
    found = _COMPLAINT.search(said.decode(errors="replace").replace("\r", "\n"))
    return one_line(found[1] or found[2])[:300].rstrip(".") if found else "git failed"
