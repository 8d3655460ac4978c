"""The workspaces that a process has open. The least recently used makes way."""

import resource
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from notestore.control.workspaces import WorkspaceRecord
from notestore.workspace.workspace import Workspace

_AWAKE = 32
"""How many of the most recently used keep their caches. The others only keep their index open."""
_MOST_OPEN = 1024
_FILES_EACH = 7
_OTHER_FILES = 1024
"""For clients' connections, packs and the workspaces that are awake."""


def default_size(*, shared: bool) -> int:
    """As many as the limit on open files allows. A node of a cluster cannot trim the copies that are open."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        files = _OTHER_FILES + _MOST_OPEN * _FILES_EACH
    fitting = max(1, min(_AWAKE, files * _AWAKE // _OTHER_FILES), (files - _OTHER_FILES) // _FILES_EACH)
    return min(fitting, _AWAKE if shared else _MOST_OPEN)


class Pool:
    """Two handles on one workspace are as safe as two processes, so no one minds being evicted.

    Closing an index and opening it again costs several syncs, so many stay open, and most of those rest.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._open: OrderedDict[str, Workspace] = OrderedDict()
        self._awake: OrderedDict[str, Workspace] = OrderedDict()
        self._unused: set[str] = set()
        self._guard = threading.Lock()
        self._closer = ThreadPoolExecutor(1, thread_name_prefix="notestore-closer")
        self._closing = threading.Semaphore(min(size, _AWAKE))

    def get(self, record: WorkspaceRecord, make: Callable[[WorkspaceRecord], Workspace]) -> Workspace:
        with self._guard:
            if (workspace := self._open.get(record.id)) is None:
                workspace = self._open[record.id] = make(record)
            self._awake[record.id] = workspace
            self._unused.discard(record.id)
            self._open.move_to_end(record.id)
            self._awake.move_to_end(record.id)
            if len(self._open) > self._size:
                id_, oldest = self._open.popitem(last=False)
                self._awake.pop(id_, None)
                self._let_go(oldest)
            if len(self._awake) > _AWAKE:
                self._awake.popitem(last=False)[1].rest()
            return workspace

    def __contains__(self, workspace: str) -> bool:
        return workspace in self._open

    def forget(self, workspace: str) -> None:
        with self._guard:
            self._open.pop(workspace, None)
            self._awake.pop(workspace, None)

    def close_unused(self) -> None:
        """Those that nobody has asked for since the last call."""
        with self._guard:
            for id_ in self._unused & self._open.keys():
                self._awake.pop(id_, None)
                self._let_go(self._open.pop(id_))
            self._unused = set(self._open)

    def close(self) -> None:
        self._awake.clear()
        while self._open:
            self._open.popitem()[1].close()
        self._closer.submit(lambda: None).result()

    def _let_go(self, workspace: Workspace) -> None:
        """Closing writes to the disk, so an event loop hands it over.

        While the closer is behind, the workspace closes with its last reference instead.
        """
        # Otherwise its writer would wait a while for more work, and keep the files open meanwhile.
        workspace.rest()
        if self._closing.acquire(blocking=False):
            self._closer.submit(workspace.close).add_done_callback(lambda _: self._closing.release())
