"""Running the git program. Every git process of ours is started by `running_git`."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

Stream = int | IO[bytes]

_USER_VARIABLES = (
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_PROXY_",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NO",
)


def git_environment() -> dict[str, str]:
    """The environment in which none of the user's git configuration applies."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}


def user_environment() -> dict[str, str]:
    """The environment for someone else's repository, with the user's credentials, proxies and ignores."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "NOTESTORE_")) or name.startswith(_USER_VARIABLES)
    }
    return kept | {"LC_ALL": "C"}


@contextmanager
def running_git(
    repository: Path,
    *arguments: str,
    stdin: Stream = subprocess.DEVNULL,
    stdout: Stream = subprocess.PIPE,
    stderr: Stream = subprocess.PIPE,
    environment: Mapping[str, str] | None = None,
    holding: Sequence[int] = (),
    detached: bool = False,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start git, and kill it on leaving if it still runs. Locks in `holding` last as long as git does.

    A `detached` git has no terminal to prompt on, and is killed with the programs that it started.
    """
    with subprocess.Popen(
        ["git", f"--git-dir={repository}", *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        env=environment or git_environment(),
        pass_fds=holding,
        umask=0o077,
        start_new_session=detached,
    ) as git:
        try:
            yield git
        finally:
            if detached and git.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(git.pid, signal.SIGKILL)
            git.kill()


def run_git(
    repository: Path,
    *arguments: str,
    stdin: bytes | IO[bytes] = b"",
    environment: Mapping[str, str] | None = None,
    holding: Sequence[int] = (),
    seconds: float | None = None,
) -> bytes:
    """Return git's output. Raises CalledProcessError, or TimeoutExpired after `seconds`."""
    source, data = (subprocess.PIPE, stdin) if isinstance(stdin, bytes) else (stdin, None)
    with running_git(repository, *arguments, stdin=source, environment=environment, holding=holding) as git:
        output, errors = git.communicate(data, seconds)
    if git.returncode:
        raise subprocess.CalledProcessError(git.returncode, git.args, output, errors)
    return output


def require_success(git: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    """Wait for a git whose standard error is the file `errors`, and raise CalledProcessError if it failed."""
    if git.wait():
        errors.seek(0)
        raise subprocess.CalledProcessError(git.returncode, git.args, stderr=errors.read(4096))


def complaint(error: subprocess.CalledProcessError) -> str:
    """Why git failed, in a line."""
    if error.returncode < 0:
        return f"it was stopped by the signal {-error.returncode} ({signal.strsignal(-error.returncode)})"
    return " ".join(error.stderr.decode(errors="replace").split())[:500] or f"exit status {error.returncode}"
