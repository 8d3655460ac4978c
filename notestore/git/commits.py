"""Commit objects: writing ours, and reading the first-parent line."""

from collections.abc import Sequence
from typing import NamedTuple

from notestore.change import Change
from notestore.git.trailers import format_message


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    message: str


def commit_body(change: Change) -> bytes:
    """All of the commit that does not depend on its place in the history."""
    header = change.header
    name = header.actor.label.replace("<", "").replace(">", "").strip() or "unnamed"
    when = f"{header.time // 1000} +0000"
    return f"author {name} <> {when}\ncommitter notestore <> {when}\n\n{format_message(change)}".encode()


def format_commit(tree: str, parents: Sequence[str], body: bytes) -> bytes:
    return "\nparent ".join([f"tree {tree}", *parents]).encode() + b"\n" + body


def parse_commit(data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    lines = head.split("\n")
    parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
    return Commit(lines[0].removeprefix("tree "), parents, message)
