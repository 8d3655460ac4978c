"""The work that is crashed. Run as a program, under strace, each story in a folder of its own.

A story says what it has been promised by writing to a file, which puts that in order among its other
calls. A state is {workspace: {path: the content of each revision that is kept, oldest first}}.
"""

import errno
import json
import os
import random
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

from notestore.backup.saving import back_up
from notestore.errors import Busy
from notestore.git.packing import repack
from notestore.git.streaming import SMALL_BYTES
from notestore.jobs.maintenance import maintain
from notestore.operations.attachments import Spool, upload
from notestore.operations.batch import batch
from notestore.operations.search import search
from notestore.operations.workspaces import create_workspace, delete_workspace, set_workspace
from notestore.operations.writing import write
from notestore.rewrite.redaction import redact
from notestore.settings import Settings
from notestore.storage.blob_folder import FolderDestination
from notestore.store import Store
from tests.support import Clock, git, spare_files

DATA = "home/data"
SECRET = "hunter2hunter2"
FILM = random.Random(0).randbytes(SMALL_BYTES + 1)
PLAN = {"plan": ["one", "two"]}

_TOP = Path(__file__).parents[2]


class Story:
    def __init__(self, root, said):
        self.root, self.clock = root, Clock()
        self.failing = None
        """The next sync of a folder with this name fails."""
        self._said = said
        self._state = None

    def say(self, **what):
        os.write(self._said, json.dumps(what).encode())

    def open(self):
        return Store(Settings(data=self.root / DATA), self.clock)

    def begin(self, state, **more):
        """All that was done before this is safe."""
        self._state = state
        self.say(states=[state], **more)

    @contextmanager
    def step(self, *states, **more):
        """While it runs, any of these states may come about. When it has returned, the last must."""
        self.say(states=[self._state, *states], **more)
        yield
        self.begin(states[-1], **more)

    @contextmanager
    def workspace(self, texts=PLAN["plan"]):
        with self.open() as store:
            access = store.authenticate(create_workspace(store, workspace="default").key)
            for base, text in enumerate(texts):
                write(access, path="plan", content=text, base_revision=base, reason="test")
            yield access


def creating(story):
    story.begin({})
    with story.open() as store, story.step({"default": {}}):
        create_workspace(store, workspace="default")


def creating_again(story):
    """The first attempt leaves a repository whose name is not synced, and the second adopts it."""
    with story.open() as store:
        story.begin({})
        with story.step({"default": {}}):
            story.failing = "workspaces"
            with suppress(OSError):
                create_workspace(store, workspace="default")
            create_workspace(store, workspace="default")


def deleting(story):
    with story.workspace() as access:
        story.begin({"default": PLAN})
        with story.step({}):
            delete_workspace(access.store, workspace="default")


def committing(story):
    with story.workspace() as access:
        story.begin({"default": PLAN})
        with story.step({"default": {"plan": ["one", "two", "three"], "a/b": ["new"]}}):
            steps = [
                {"op": "write", "path": "plan", "content": "three", "base_revision": 2},
                {"op": "write", "path": "a/b", "content": "new"},
            ]
            batch(access, operations=steps, reason="both or neither")


def committing_a_group(story):
    """Two notes, and between them an attachment that comes as a pack of its own."""
    with story.workspace() as access:
        story.begin({"default": PLAN})
        added = [("a", ["first"]), ("film.mp4", ["FILM"]), ("b", ["last"])]
        with story.step(*({"default": PLAN | dict(added[:count])} for count in (1, 2, 3))):
            spool = Spool(access.store)
            spool.write(FILM)
            spool.seal()
            all_waiting = threading.Event()
            access.submit(lambda draft: all_waiting.wait())
            futures = [
                operation.submit(access, operation.parse(fields | {"reason": "test"}))
                for operation, fields in [
                    (write, {"path": "a", "content": "first"}),
                    (upload, {"path": "film.mp4", "body": spool}),
                    (write, {"path": "b", "content": "last"}),
                ]
            ]
            all_waiting.set()
            for future in futures:
                future.result()
        spool.close()


def committing_in_a_run(story):
    """After a few writes, the next one's files have been made ahead."""
    with story.workspace(texts := [str(number) for number in range(6)]) as access:
        while len(spare_files(story.root)) < 6:
            time.sleep(0.01)
        story.begin({"default": {"plan": texts}})
        with story.step({"default": {"plan": [*texts, "last"]}}):
            write(access, path="plan", content="last", base_revision=6, reason="test")


def retrying(story):
    """The first attempt moves the ref and does not sync it. The second is answered from its receipt."""
    with story.workspace() as access:
        story.begin({"default": PLAN})
        with story.step({"default": PLAN | {"a": ["once"]}}):
            story.failing = "heads"
            with suppress(Busy):
                write(access, path="a", content="once", reason="test", idempotency_key="k")
            write(access, path="a", content="once", reason="test", idempotency_key="k")


def repacking(story):
    """It compresses the fresh packs in a hurry, improves that, and merges it with an older pack."""
    with story.workspace() as access:
        repack(access.workspace.repository.path)
        for name in "ab":
            write(access, path=name, content=name, reason="test")
        story.begin({"default": PLAN | {"a": ["a"], "b": ["b"]}})
        repack(access.workspace.repository.path, hurried=True)
        repack(access.workspace.repository.path)


def redacting(story):
    """The secret is in packs, a loose object, both indexes, and what a killed upload left in scratch."""
    with story.workspace([f"one {SECRET}"]) as access:
        repository = access.workspace.repository.path
        git(repository, "gc", "--quiet")
        git(repository, "hash-object", "-w", "--stdin", stdin=SECRET.encode())
        write(access, path="plan", content=f"two {SECRET}", base_revision=1, reason=SECRET)
        search(access, q="two")
        with access.store.scratch() as scratch:
            left = scratch.with_name("left")
        left.mkdir()
        (left / "upload").write_text(SECRET)
        story.begin({"default": {"plan": [f"one {SECRET}", f"two {SECRET}"]}})
        with story.step({"default": {"plan": ["one [redacted]", "two [redacted]", "two [redacted]"]}}):
            redact(access, text=SECRET, reason="leaked")
        story.say(states=[{"default": {"plan": ["one [redacted]", *["two [redacted]"] * 2]}}], erased=True)


def thinning(story):
    with story.workspace([SECRET, "two"]) as access:
        set_workspace(access.store, workspace="default", retention_days=30)
        story.clock.advance(days=31)
        story.begin({"default": {"plan": [SECRET, "two"]}})
        with story.step({"default": {"plan": ["two"]}}):
            assert maintain(access.store, access.record, trust_clock=True).removed == 1
        story.say(states=[{"default": {"plan": ["two"]}}], erased=True)


def backing_up(story):
    """Here a state is what a recovery gives. The second run starts a new chain, and prunes the first."""
    with story.workspace() as access:
        story.begin({})
        with story.step({"default": PLAN}):
            back_up(access.store, FolderDestination(story.root / "backup"))
        write(access, path="a", content="later", reason="test")
        with story.step({"default": PLAN | {"a": ["later"]}}):
            back_up(access.store, FolderDestination(story.root / "backup"), full=True, pruning=True)


STORIES = [
    *(creating, creating_again, deleting, committing, committing_a_group, committing_in_a_run, retrying),
    *(repacking, redacting, thinning, backing_up),
]


def main(folder):
    said, real_fsync = os.open(folder / "said", os.O_WRONLY | os.O_CREAT), os.fsync

    def fsync(descriptor):
        """Say which line of ours asked for it."""
        if Path(os.readlink(f"/proc/self/fd/{descriptor}")).name == story.failing:
            story.failing = None
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        frames = traceback.extract_stack()[-2::-1]
        frame = next(each for each in frames if each.name not in ("sync", "sync_folder", "write_synced"))
        story.say(origin=f"{Path(frame.filename).relative_to(_TOP)}, {frame.name}: {frame.line}")
        real_fsync(descriptor)

    os.fsync = fsync
    for tell in STORIES:
        story = Story(folder / tell.__name__, said)
        story.root.mkdir()
        story.say(story=tell.__name__)
        tell(story)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
