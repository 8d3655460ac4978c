"""Which of the ids that a client names are part of a history."""

import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from notestore.git.program import run_git


def commits_among(repository: Path, oids: Iterable[str]) -> set[str]:
    found = run_git(repository, "cat-file", "--batch-check", "--buffer", stdin=as_lines(oids)).decode()
    return {line[:40] for line in found.splitlines() if line.startswith(" commit ", 40)}


def reached(repository: Path, tip: str, oids: Collection[str]) -> set[str]:
    """The ids that name `tip` or one of its ancestors. A crash can leave other commits on the disk."""
    others = set(oids) - {tip}
    commits = others and commits_among(repository, others)
    if commits:
        outside = run_git(repository, "rev-list", "--stdin", stdin=as_lines([*commits, f"^{tip}"]))
        commits -= set(outside.decode().split())
    return commits | {tip}.intersection(oids)


def descends(repository: Path, commit: str, ancestor: str) -> bool:
    """Whether `ancestor` is one of `commit`. False if it is missing, as after a rewrite."""
    try:
        run_git(repository, "merge-base", "--is-ancestor", ancestor, commit)
    except subprocess.CalledProcessError:
        return False
    return True


def as_lines(values: Iterable[str]) -> bytes:
    return "".join(f"{value}\n" for value in values).encode()
