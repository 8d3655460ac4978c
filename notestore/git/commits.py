"""Commit objects: writing ours, and reading the first-parent line."""

from collections.abc import Sequence
from typing import NamedTuple

from notestore.change import Change
from notestore.git.trailers import format_message

_NOT_IN_A_NAME = str.maketrans("", "", "<>")


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    message: str


def format_commit(change: Change, tree: str, parents: Sequence[str]) -> bytes:
    header = change.header
    name = header.actor.label.translate(_NOT_IN_A_NAME).strip() or "unnamed"
    when = f"{header.time // 1000} +0000"
    lines = [
        f"tree {tree}",
        *(f"parent {parent}" for parent in parents),
        f"author {name} <> {when}",
        f"committer notestore <> {when}",
        "",
        format_message(change),
    ]
    return "\n".join(lines).encode()


def parse_commit(data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    lines = head.split("\n")
    parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
    return Commit(lines[0].removeprefix("tree "), parents, message)
