"""Each story runs once, for real. Then each folder that a crash could have left is laid out and used."""

import os
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.durability.aftermath import check
from tests.durability.disk import BLACKOUT, KILL, at_random, lay_out, losses_in
from tests.durability.stories import DATA, STORIES
from tests.durability.tracing import record

NAMES = [story.__name__ for story in STORIES]
QUICK_CUTS, LONG_CUTS = 20, 400
"""How many different power cuts are tried in each story, besides those at an acknowledgement."""

UNPROVEN = {
    # SQLite syncs the same folder, unless it was built not to.
    "notestore/sqlite.py, migrate",
    # It is for a recovery. Here it only runs in a rehearsal, whose files are thrown away.
    "notestore/backup/loading.py, load_repository",
}
"""The functions whose sync no story misses."""


@pytest.fixture(scope="module")
def recordings(needs, tmp_path_factory):
    needs("strace, on Linux", "strace", "-o", "/dev/null", "true")
    return record(tmp_path_factory.mktemp("stories").resolve())


@pytest.fixture
def root():
    """Where crashes are laid out: in memory if possible, since the syncs made afterwards prove nothing."""
    with TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Path(folder) / "crashed"


class Trial:
    """The crashes of one story. Those that leave the same files under the same promise are tried once."""

    def __init__(self, recordings, story, root, without=None):
        self.disk, self.promises = recordings[story].disk, recordings[story].promises
        self.times = range(self.disk.settled + 1, len(self.promises))
        self.tried = 0
        self.story, self._root, self._without = story, root, without
        self._seen = set()

    def acknowledgements(self):
        promised = [time for time in self.times[1:] if self.disk.calls[time] == "a promise"]
        return [time for time in promised if len(self.promises[time]["states"]) == 1]

    def renames(self):
        return [time for time in reversed(self.times) if self.disk.calls[time].startswith("rename")]

    def power_cuts(self, time):
        yield BLACKOUT
        for path, node, _ in self.disk.walk(time, KILL):
            if self.matters(path, time) and (span := self.disk.unsynced(node, time)):
                yield from losses_in(node, path, len(span))

    def survive(self, time, crash):
        if (image := self._new_image(time, crash)) is None:
            return
        self.tried += 1
        shutil.rmtree(self._root, ignore_errors=True)
        lay_out(image, self._root)
        try:
            check(self.story, self._root, self.promises[time])
        except Exception as error:
            raise Lost(f"{crash.name}, after call {time}: {self.disk.calls[time]}") from error

    def _new_image(self, time, crash):
        image = self.disk.image(time, crash, self._without)
        files = frozenset(item for item in image.items() if self.matters(item[0], time))
        if (key := hash((files, str(self.promises[time])))) in self._seen:
            return None
        self._seen.add(key)
        return image

    def matters(self, path, time):
        """Nothing reads a dead process's scratch folder, so it matters only once it must be gone."""
        if self.story == "backing_up":
            return not path.startswith(DATA)
        return self.promises[time].get("erased") or not path.startswith(f"{DATA}/scratch/")


class Lost(Exception):
    pass


@pytest.mark.parametrize("story", NAMES)
def test_a_kill_at_any_call_loses_nothing(recordings, story, root, long, record_property):
    trial = Trial(recordings, story, root)
    calls = [*trial.disk.calls, None]
    for time in trial.times:
        # Only SQLite calls pwrite, twice for each page. A quick run takes the last of each stretch.
        if long or not (calls[time].startswith("pwrite") and calls[time] == calls[time + 1]):
            trial.survive(time, KILL)
    record_property("crashes", trial.tried)
    assert trial.tried > 2


@pytest.mark.parametrize("story", NAMES)
def test_a_power_cut_at_any_call_loses_nothing(recordings, story, root, long, record_property):
    trial = Trial(recordings, story, root)
    for time in trial.acknowledgements():
        trial.survive(time, BLACKOUT)
    cuts = [
        (time, crash)
        for time in trial.times
        if long or not trial.disk.calls[time].startswith("pwrite")
        for crash in (*trial.power_cuts(time), at_random(time))
    ]
    random.Random(story).shuffle(cuts)
    enough = trial.tried + (LONG_CUTS if long else QUICK_CUTS)
    for time, crash in cuts:
        if trial.tried < enough:
            trial.survive(time, crash)
    record_property("crashes", trial.tried)
    assert trial.tried > 2


def test_a_write_is_also_crashed_in_files_that_were_made_ahead(recordings):
    disk = recordings["committing_in_a_run"].disk
    linked = [Path(call).name for call in disk.calls[disk.settled :] if call.startswith("linkat")]
    assert linked == ["main.lock", "tmp_pack", "tmp_idx"]


def test_the_check_fails_when_any_one_of_our_syncs_is_taken_out(recordings, root, record_property):
    origins = {origin for story in NAMES for _, origin in _our_syncs(recordings[story].disk)}
    functions = {origin: origin.partition(": ")[0] for origin in origins}
    assert set(functions.values()) > UNPROVEN
    needed = sorted(origin for origin in origins if functions[origin] not in UNPROVEN)
    assert [origin for origin in needed if not _is_missed(recordings, origin, root)] == []
    record_property("syncs", len(needed))


def _our_syncs(disk):
    return [(node, origin) for time, node, origin in disk.syncs if origin and time > disk.settled]


def _is_missed(recordings, origin, root):
    """Look for a power cut that does harm if that line syncs nothing."""
    trials = [Trial(recordings, story, root, without=origin) for story in NAMES]
    # The likeliest moments come first: at an acknowledgement, and when something has been put in place.
    moments = [(trial, time) for trial in trials for time in trial.acknowledgements()]
    moments += [(trial, time) for trial in trials for time in trial.renames()]
    moments += [(trial, time) for trial in trials for time in reversed(trial.times)]
    for trial, time in moments:
        disk = trial.disk
        nodes = {node for node, each in _our_syncs(disk) if each == origin}
        exposed = {node for node in nodes if disk.unsynced(node, time, origin) != disk.unsynced(node, time)}
        for path, node, _ in disk.walk(time, KILL) if exposed else ():
            if node in exposed and trial.matters(path, time):
                try:
                    for crash in (BLACKOUT, *losses_in(node, path, len(disk.unsynced(node, time, origin)))):
                        trial.survive(time, crash)
                except Lost:
                    # With the sync in place, the same moment is safe.
                    Trial(recordings, trial.story, root).survive(time, BLACKOUT)
                    return True
    return False
