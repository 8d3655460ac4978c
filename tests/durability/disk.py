"""A disk that remembers every change and every sync, and can say what a crash at any moment may leave.

It promises only what POSIX does. A file's content is safe once that file is synced, and a name once its
folder is. Until then each change may be kept or lost, whatever became of the others, and a write may be
torn. A rename within one folder is one change.
"""

import os
import random
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple


class Write(NamedTuple):
    offset: int
    data: bytes


class Node:
    def __init__(self, empty):
        self.changes, self.times, self.syncs = [], [], []
        self._states = {0: empty}

    def change(self, time, change):
        self.changes.append(change)
        self.times.append(time)

    def after(self, count):
        if count not in self._states:
            known = max(each for each in self._states if each < count)
            self._states[count] = self.apply(self._states[known], self.changes[known:count])
        return self._states[count]

    def now(self):
        return self.after(len(self.changes))


class File(Node):
    """A change is a `Write`, or the size that it is cut to."""

    def __init__(self):
        super().__init__(b"")

    @staticmethod
    def apply(content, changes):
        content = bytearray(content)
        for change in changes:
            if isinstance(change, Write):
                content += bytes(max(0, change.offset - len(content)))
                content[change.offset : change.offset + len(change.data)] = change.data
            else:
                content = content[:change].ljust(change, b"\0")
        return bytes(content)


class Folder(Node):
    """A change gives some names a node, or None."""

    def __init__(self):
        super().__init__({})

    @staticmethod
    def apply(entries, changes):
        for change in changes:
            entries = entries | change
        return {name: node for name, node in entries.items() if node}


class Crash(NamedTuple):
    name: str
    keeps: Callable[[Node, list], list]
    """Given a node's unsynced changes, those that reached the disk."""


KILL = Crash("a kill", lambda node, changes: changes)
BLACKOUT = Crash("a power cut that loses all that was not synced", lambda node, changes: [])


def losses_in(victim, path, count):
    """The power cuts that harm only one node, which has `count` unsynced changes."""

    def crash(name, keeps):
        return Crash(
            f"a power cut that {name} in {path or '.'}",
            lambda node, changes: keeps(changes) if node is victim else changes,
        )

    yield crash("loses all that is unsynced", lambda changes: [])
    if isinstance(victim, File):
        yield crash("tears the writes", lambda changes: [_torn(change, 0.5) for change in changes])
        yield crash("loses the first write", lambda changes: changes[1:])
    else:
        for n in range(count):
            yield crash(f"loses only change {n}", lambda changes, n=n: changes[:n] + changes[n + 1 :])
            yield crash(f"keeps only change {n}", lambda changes, n=n: [changes[n]])


def at_random(seed):
    chance = random.Random(seed)

    def keeps(node, changes):
        kept = [change for change in changes if chance.random() < 0.7]
        return [_torn(change, chance.random()) if chance.random() < 0.2 else change for change in kept]

    return Crash(f"a power cut with the seed {seed}", keeps)


def _torn(change, share):
    if not isinstance(change, Write):
        return change
    return Write(change.offset, change.data[: int(len(change.data) * share)])


class Disk:
    def __init__(self):
        self.root = Folder()
        self.calls = []
        """What each moment's call was. A time is a place in this list, and means just after that call."""
        self.syncs = []
        """The time, node and origin of each. The origin is a line of ours, or None for git and SQLite."""
        self.settled = -1
        """Everything up to this time is safe."""

    def find(self, path):
        node = self.root
        for name in path.parts:
            node = node and node.now().get(name)
        return node

    def unsynced(self, node, time, without=None):
        """The range of its changes that are made but not safe, if the syncs from `without` did nothing."""
        synced = [at for at, origin in node.syncs if at <= time and (without is None or origin != without)]
        return range(bisect_right(node.times, max([self.settled, *synced])), bisect_right(node.times, time))

    def walk(self, time, crash, without=None):
        """Each path that the crash leaves, with its node and its content, which is None for a folder."""
        waiting = [("", self.root)]
        for path, node in waiting:
            span = self.unsynced(node, time, without)
            changes = node.changes[span.start : span.stop]
            kept = crash.keeps(node, changes) if changes else changes
            state = node.after(span.stop) if kept is changes else node.apply(node.after(span.start), kept)
            if isinstance(node, Folder):
                waiting += [(f"{path}{name}{'/' * isinstance(n, Folder)}", n) for name, n in state.items()]
            yield path, node, state if isinstance(node, File) else None

    def image(self, time, crash, without=None):
        return {path: content for path, _, content in self.walk(time, crash, without)}


def lay_out(image, root):
    for path, content in image.items():
        if content is None:
            (root / path).mkdir(mode=0o700)
        else:
            (root / path).write_bytes(content)
            # The crash was a while ago, so a lock file is plainly stale.
            os.utime(root / path, (0, 0))
