"""Every refusal that a caller can meet. Each has a fixed code and says what to do next."""

import errno
import sqlite3
from typing import Any, ClassVar

from notestore.hints import Advice

RECOVERY_HINT = "Nothing was written over. Put the file back from a backup or a clone."


class NotestoreError(Exception):
    """`details` are JSON values under the camelCase names that callers see."""

    code: ClassVar[str]

    def __init__(self, message: str, *, hint: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details


class InvalidRequest(NotestoreError):
    code = "invalid_request"


class InvalidPath(NotestoreError):
    code = "invalid_path"


class InvalidPatch(NotestoreError):
    code = "invalid_patch"


class Unauthorized(NotestoreError):
    code = "unauthorized"


class Forbidden(NotestoreError):
    code = "forbidden"


class ReadOnly(NotestoreError):
    code = "read_only"


class NotFound(NotestoreError):
    code = "not_found"


class Thinned(NotestoreError):
    code = "thinned"


class Resync(NotestoreError):
    code = "resync"


class Conflict(NotestoreError):
    code = "conflict"


class Exists(NotestoreError):
    code = "exists"


class IdempotencyMismatch(NotestoreError):
    code = "idempotency_mismatch"


class Guardrail(NotestoreError):
    code = "guardrail"


class TooLarge(NotestoreError):
    code = "too_large"


class RateLimited(NotestoreError):
    code = "rate_limited"


class Corrupt(NotestoreError):
    code = "corrupt"


class Busy(NotestoreError):
    code = "busy"


class StorageFull(NotestoreError):
    code = "storage_full"


class WorkspaceExpired(NotestoreError):
    code = "workspace_expired"


def idempotency_mismatch() -> IdempotencyMismatch:
    return IdempotencyMismatch(
        "This idempotency key was used for a different request.",
        hint="Repeat that request exactly to get its reply, or use a new key for this one.",
    )


def busy() -> Busy:
    message = "The workspace is busy with other work, and this request was not started."
    return Busy(message, hint="Try again shortly.", retryAfter=1)


def storage_failure(error: OSError | sqlite3.Error) -> NotestoreError:
    """What a failure of the disk or of a database means to the caller."""
    if isinstance(error, OSError):
        full, cause = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG), error.strerror
    else:
        no_room = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
        full, cause = getattr(error, "sqlite_errorcode", None) in no_room, str(error)
    if full:
        return StorageFull(
            "The disk that holds the data folder is full.", hint="Free some space, then try again."
        )
    return Busy(
        f"The data folder could not be read or written: {cause}.",
        hint=Advice.RETRY(what="disk"),
        retryAfter=1,
    )
