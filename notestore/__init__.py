"""Markdown notes for people and their agents, kept in git, with every mistake undoable.

`open` gives the `Notes` of a workspace in a data folder, and `connect` those of one on a server.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from notestore.errors import (
    Busy,
    Conflict,
    Corrupt,
    Exists,
    Forbidden,
    Guardrail,
    IdempotencyMismatch,
    InvalidPatch,
    InvalidPath,
    InvalidRequest,
    NotestoreError,
    NotFound,
    RateLimited,
    ReadOnly,
    Resync,
    StorageFull,
    Thinned,
    TooLarge,
    Unauthorized,
    WorkspaceExpired,
)

__all__ = [
    "Busy",
    "Conflict",
    "Corrupt",
    "Exists",
    "Forbidden",
    "Guardrail",
    "IdempotencyMismatch",
    "InvalidPatch",
    "InvalidPath",
    "InvalidRequest",
    "NotFound",
    "Notes",
    "NotestoreError",
    "RateLimited",
    "ReadOnly",
    "Resync",
    "Settings",
    "StorageFull",
    "Thinned",
    "TooLarge",
    "Unauthorized",
    "Unreachable",
    "WorkspaceExpired",
    "connect",
    "open",
]

# Every command imports this package, so the library is loaded only when it is first used.
_LAZY = {
    "Notes": "notestore.library.notes",
    "Settings": "notestore.settings",
    "Unreachable": "notestore.library.remote",
    "connect": "notestore.library.notes",
    "open": "notestore.library.notes",
}

if TYPE_CHECKING:
    from notestore.library.notes import Notes, connect, open
    from notestore.library.remote import Unreachable
    from notestore.settings import Settings
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'notestore' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
