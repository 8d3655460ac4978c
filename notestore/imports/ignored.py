"""Which files of a checkout git ignores. They often hold passwords, so an import leaves them out."""

import subprocess
from pathlib import Path
from unicodedata import normalize

from notestore.errors import InvalidRequest
from notestore.git.program import run_git, user_environment


def is_checkout(folder: Path) -> bool:
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").is_file()


def ignored_in(checkout: Path, folder: Path) -> set[str]:
    """The untracked files and folders under `folder` that git ignores, by their NFC names within it.

    Empty if `folder` itself is ignored, since it was then asked for by name.
    """
    inside = "" if folder == checkout else f"{folder.relative_to(checkout)}/"
    try:
        listed = run_git(
            checkout / ".git",
            # Nothing that the checkout's configuration names may run: no monitor, and no fetch.
            *("-c", "core.fsmonitor=false", f"--work-tree={checkout}", "ls-files", "-z", "--full-name"),
            *(
                "--others",
                "--ignored",
                "--exclude-standard",
                "--directory",
                f":(top,literal){inside}" if inside else ":/",
            ),
            environment=user_environment() | {"GIT_ALLOW_PROTOCOL": ""},
        )
    except subprocess.CalledProcessError:
        raise InvalidRequest(
            "It is in a git checkout that git cannot read, so what it ignores is not known.",
            hint="Check it with git status, or take every file with --ignored.",
        ) from None
    names = normalize("NFC", listed.decode(errors="surrogateescape")).split("\0")
    inside = normalize("NFC", inside)
    return {name.removeprefix(inside).removesuffix("/") for name in names if name.startswith(inside)} - {""}
