"""Commit objects: writing ours, and reading the first-parent line."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from notestore.change import Change
from notestore.git.trailers import format_message


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    message: str


def commit_body(change: Change) -> bytes:
    """All of the commit that does not depend on its place in the history."""
    signatures = _signatures(change.header.actor.label, change.header.time // 1000)
    return f"{signatures}\n{format_message(change)}".encode()


@lru_cache(maxsize=64)
def _signatures(label: str, second: int) -> str:
    name = label.replace("<", "").replace(">", "").strip() or "unnamed"
    return f"author {name} <> {second} +0000\ncommitter notestore <> {second} +0000\n"


def format_commit(tree: str, parents: Iterable[str], body: bytes) -> bytes:
    return "\nparent ".join([f"tree {tree}", *parents]).encode() + b"\n" + body


def parse_commit(data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    lines = head.split("\n")
    parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
    return Commit(lines[0].removeprefix("tree "), parents, message)
