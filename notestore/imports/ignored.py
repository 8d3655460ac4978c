"""Which files of a checkout git ignores. They often hold passwords, so an import leaves them out."""

import subprocess
from pathlib import Path
from unicodedata import normalize

from notestore.errors import InvalidRequest, NotestoreError
from notestore.git.program import run_git, user_environment
from notestore.git.repository import empty_repository
from notestore.imports.entries import Entry, as_seen
from notestore.paths import folders_of
from notestore.settings import MIB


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


def without_ignored(entries: list[Entry], scratch: Path) -> list[Entry]:
    """For a zip of a checkout: mark what its .gitignore files name, tracked or not. A folder counts once."""
    marks = (entry.name.removesuffix("/HEAD") for entry in entries)
    roots = tuple(name.removesuffix(".git") for name in marks if name.rpartition("/")[2] == ".git")
    inside = [
        entry
        for entry in entries
        if entry.form == "file" and entry.name.startswith(roots) and _is_plain(entry.name)
    ]
    if not inside:
        return entries
    names = {entry.name for entry in inside if as_seen(entry).form == "file"}
    try:
        found = _named_by_patterns(names, inside, scratch)
    except (OSError, NotestoreError, subprocess.CalledProcessError):
        raise InvalidRequest(
            "The zip holds a git checkout whose .gitignore cannot be read, so what it ignores is not known.",
            hint="Unpack it and import the folder, or take every file with --ignored.",
        ) from None

    staying = {folder for entry in entries if entry.name not in found for folder in folders_of(entry.name)}

    def marked(name: str) -> Entry:
        return Entry(next((each for each in folders_of(name) if each not in staying), name), "ignored")

    return [marked(entry.name) if entry.name in found else entry for entry in entries]


def _is_plain(name: str) -> bool:
    """Whether it can be laid out in a folder without leaving that, or passing for git's own."""
    *folders, last = name.split("/")
    return bool(last) and "\0" not in name and all(each and not each.startswith(".") for each in folders)


def _named_by_patterns(names: set[str], entries: list[Entry], scratch: Path) -> set[str]:
    tree = scratch / "tree"
    tree.mkdir()
    for entry in entries:
        if (file := tree / entry.name).name == ".gitignore":
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(entry.read(MIB))
    asked = "".join(f"{tree}/{name}\0" for name in names).encode(errors="surrogateescape")
    options = (f"--work-tree={tree}", "check-ignore", "--no-index", "--stdin", "-z")
    try:
        listed = run_git(empty_repository(scratch / "empty.git").path, *options, stdin=asked)
    except subprocess.CalledProcessError as error:
        # That is how git says that it ignores none of them.
        if error.returncode != 1:
            raise
        return set()
    found = listed.decode(errors="surrogateescape").split("\0")
    return {name.removeprefix(f"{tree}/") for name in found}
