"""One way to run any operation on a workspace, in a local store or on a server."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self, TypeVar

from notestore.operations.models import Written
from notestore.operations.operation import Operation, Outcome
from notestore.store import Access

if TYPE_CHECKING:
    from notestore.operations.entries import Event

Reply = TypeVar("Reply")


class Downloaded(NamedTuple):
    """Which revision of which attachment a download gave."""

    id: str
    revision: int
    size: int


class Client(ABC):
    """Both kinds give the same replies and raise the same errors. Threads may share one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __call__(self, operation: Operation[Access, Any, Reply], /, **fields: object) -> Reply:
        """Run an operation with Python's field names: `client(read, path="plan")`."""
        return self.run(operation, fields, python_names=True).reply

    @abstractmethod
    def run(
        self,
        operation: Operation[Access, Any, Reply],
        fields: Mapping[str, object],
        *,
        python_names: bool = False,
    ) -> Outcome[Reply]:
        """Run an operation with the field names of JSON."""

    @abstractmethod
    def upload(self, source: BinaryIO, /, **fields: object) -> Written:
        """Store the rest of a file as an attachment. `fields` are those of `Upload`."""

    @abstractmethod
    def download(self, target: BinaryIO, /, **fields: object) -> Downloaded:
        """Write an attachment's bytes to a file. `fields` are those of `Download`."""

    @abstractmethod
    def events(self, after: int) -> Generator["Event", None, None]:
        """Every entry after one, oldest first. It waits for new ones until the client is closed."""

    @abstractmethod
    def close(self) -> None: ...
