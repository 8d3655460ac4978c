"""Whether every object is there, and is what its id says."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from notestore.errors import RECOVERY_HINT
from notestore.git.objects import matches_own_checksum
from notestore.git.program import run_git
from notestore.verify.finding import Finding


def check_objects(repository: Path) -> Iterator[Finding]:
    """The repository must not be changing."""
    files = sorted((repository / "objects" / "pack").glob("*-*"))
    damaged = [file for file in files if not matches_own_checksum(file)]
    for file in damaged:
        name = str(file.relative_to(repository.parent))
        yield Finding(file=name, message=f"{name} is damaged or cut short.", hint=RECOVERY_HINT)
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
            yield Finding(file=name, message=f"{name}: git fsck reports {line.strip()}", hint=RECOVERY_HINT)
