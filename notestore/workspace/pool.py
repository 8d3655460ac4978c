"""The workspaces that a process has open. The least recently used makes way."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from notestore.control.workspaces import WorkspaceRecord
from notestore.workspace.workspace import Workspace


class Pool:
    """Two handles on one workspace are as safe as two processes, so no one minds being evicted."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._open: OrderedDict[str, Workspace] = OrderedDict()
        self._guard = threading.Lock()
        self._closer = ThreadPoolExecutor(1, thread_name_prefix="notestore-closer")
        self._closing = threading.Semaphore(size)

    def get(self, record: WorkspaceRecord, make: Callable[[WorkspaceRecord], Workspace]) -> Workspace:
        with self._guard:
            if record.id not in self._open:
                self._open[record.id] = make(record)
                if len(self._open) > self._size:
                    self._let_go(self._open.popitem(last=False)[1])
            self._open.move_to_end(record.id)
            return self._open[record.id]

    def __contains__(self, workspace: str) -> bool:
        return workspace in self._open

    def forget(self, workspace: str) -> None:
        with self._guard:
            self._open.pop(workspace, None)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self._closer.submit(lambda: None).result()

    def _let_go(self, workspace: Workspace) -> None:
        """Closing writes to the disk, so an event loop hands it over.

        While the closer is behind, the workspace closes with its last reference instead.
        """
        if self._closing.acquire(blocking=False):
            self._closer.submit(workspace.close).add_done_callback(lambda _: self._closing.release())
