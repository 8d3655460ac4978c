"""Whether every object is there, and is what its id says."""

import hashlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from notestore.git.objects import RECOVERY_HINT
from notestore.git.program import run_git
from notestore.settings import MIB
from notestore.transfer.checks.problem import Problem

_CHECKSUM = 20


def check_objects(repository: Path) -> Iterator[Problem]:
    """The repository must not be changing."""
    files = sorted((repository / "objects" / "pack").glob("*-*"))
    damaged = [file for file in files if not _ends_with_own_checksum(file)]
    for file in damaged:
        name = str(file.relative_to(repository.parent))
        yield Problem(file=name, message=f"{name} is damaged or cut short.", hint=RECOVERY_HINT)
    if damaged:
        # Git would only go on to list what those files held.
        return
    try:
        run_git(repository, "fsck", "--strict", "--no-dangling", "--no-progress")
    except subprocess.CalledProcessError as error:
        name = f"{repository.name}/objects"
        said = (error.stdout + error.stderr).decode(errors="replace").replace(f"{repository.parent}/", "")
        lines = said.splitlines() or [f"exit status {error.returncode}"]
        for line in [line for line in lines if line.startswith("missing ")] or lines:
            yield Problem(file=name, message=f"{name}: git fsck reports {line.strip()}", hint=RECOVERY_HINT)


def _ends_with_own_checksum(file: Path) -> bool:
    """Packs and their indexes both do."""
    digest = hashlib.sha1()
    left = file.stat().st_size - _CHECKSUM
    with file.open("rb") as stream:
        while left > 0 and (chunk := stream.read(min(left, MIB))):
            digest.update(chunk)
            left -= len(chunk)
        return stream.read() == digest.digest()
