"""A pass in a process of its own, killed at its n-th call that reaches a disk or a network."""

import multiprocessing
import os
import signal
import sys
from itertools import count

from notestore.library.remote import RemoteClient
from notestore.sync import atomic, reading
from notestore.sync.folder import SyncedFolder

_CALLS = {"rename", "_rename", "unlink", "mkdir", "rmdir", "fsync", "executemany", "commit", "send", "recv"}
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__])


def killed_pass(root, url, key, point, *, plain_disk=False):
    """Whether it was killed. If not, the pass had fewer calls, and is complete."""
    process = _PROCESSES.Process(target=_sync, args=(root, url, key, point, plain_disk))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _sync(root, url, key, point, plain_disk):
    reading._QUIET_SECONDS = reading._MISSING_SECONDS = 0
    if plain_disk:
        atomic._rename = lambda *arguments: False
    calls = count()

    def watch(frame, event, function):
        name = function.__name__ if event == "c_call" else frame.f_code.co_name
        is_ours = event == "c_call" or (event == "return" and "/sync/" in frame.f_code.co_filename)
        if name in _CALLS and is_ours and next(calls) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    with RemoteClient(url, key) as client:
        sys.setprofile(watch)
        with SyncedFolder(root, client) as folder:
            folder.sync(force=True)
        sys.setprofile(None)
