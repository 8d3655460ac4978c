"""Where a tool's operation runs: in this process, or on a server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from notestore.library.client import Client
from notestore.library.local import LocalClient
from notestore.operations.activity import activity
from notestore.operations.operation import Operation, Outcome
from notestore.store import Access
from notestore.threads import in_thread
from notestore.times import system_clock
from notestore.workspace.caller import Caller
from notestore.workspace.view import View
from notestore_api.running import run

AnyOperation = Operation[Access, Any, Any]


@dataclass
class Door(ABC):
    caller: Caller
    client: Client
    """For use in a thread."""

    @abstractmethod
    async def run(self, operation: AnyOperation, fields: Mapping[str, object]) -> Outcome[Any]: ...

    @abstractmethod
    def now(self) -> int: ...

    @abstractmethod
    def run_of(self, change_id: str, note_id: str) -> str | None:
        """The run of a change that was just made to a note, or whose request was just repeated."""


class LocalDoor(Door):
    def __init__(self, access: Access) -> None:
        super().__init__(access.caller, LocalClient(access))
        self._access = access

    async def run(self, operation: AnyOperation, fields: Mapping[str, object]) -> Outcome[Any]:
        return await run(operation, self._access, operation.parse(fields))

    def now(self) -> int:
        return self._access.store.clock()

    def run_of(self, change_id: str, note_id: str) -> str | None:
        def look(view: View) -> str | None:
            entry = next(iter(view.index.entries_of(change_id)), None)
            return view.header(entry).run if entry else None

        return self._access.read(look)


class RemoteDoor(Door):
    async def run(self, operation: AnyOperation, fields: Mapping[str, object]) -> Outcome[Any]:
        return await in_thread(self.client.run, operation, fields)

    def now(self) -> int:
        return system_clock()

    def run_of(self, change_id: str, note_id: str) -> str | None:
        # Nearly always it is the key's last change of that note.
        for limit in (1, 200):
            entries = self.client(activity, note_id=note_id, prefix=self.caller.actor.prefix, limit=limit)
            for entry in entries.items:
                if entry.change_id == change_id:
                    return entry.run
        return None
