"""Running the git program on our repositories, unaffected by the user's configuration."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO


def git_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}


def run_git(
    repository: Path,
    *arguments: str,
    stdin: bytes | BinaryIO = b"",
    holding: Sequence[int] = (),
    seconds: float | None = None,
) -> bytes:
    """Return git's output, or raise CalledProcessError. Locks in `holding` last as long as git does."""
    return subprocess.run(
        ["git", f"--git-dir={repository}", *arguments],
        input=stdin if isinstance(stdin, bytes) else None,
        stdin=None if isinstance(stdin, bytes) else stdin,
        capture_output=True,
        check=True,
        env=git_environment(),
        pass_fds=holding,
        umask=0o077,
        timeout=seconds,
    ).stdout


def complaint(error: subprocess.CalledProcessError) -> str:
    """Why git failed, in a line."""
    return " ".join(error.stderr.decode(errors="replace").split())[:500] or f"exit status {error.returncode}"
