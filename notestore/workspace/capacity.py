"""Whether a workspace takes a change at all: it may have expired, or be full."""

from collections.abc import Sequence

from notestore.change import Remark, Revision
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import StorageFull, WorkspaceExpired
from notestore.git.packing import try_repack
from notestore.git.repository import Repository
from notestore.settings import Settings

_LITTLE = 64 * 1024


def storage_cap(record: WorkspaceRecord, settings: Settings) -> int | None:
    by_plan = settings.free_storage_cap_bytes if record.plan == "free" else settings.pro_storage_cap_bytes
    return record.storage_cap or by_plan


def require_active(record: WorkspaceRecord) -> None:
    if record.expired:
        raise WorkspaceExpired(
            f"{record.name} has not been used for 90 days, and is read-only until it is reactivated.",
            hint="Before it is deleted: notestore workspace reactivate, or POST /reactivate as a master.",
        )


def is_exempt(entries: Sequence[Revision | Remark], adding: int) -> bool:
    """Deleting works at the cap. A push that deletes brings its commits along, but must bring little else."""
    return (
        bool(entries)
        and all(entry.op in ("delete", "redact", "expire") for entry in entries)
        and adding <= _LITTLE
    )


def require_space(repository: Repository, cap: int, adding: int, proposed: int = 0) -> None:
    """The cap is on the repository's size on disk and the open proposals. `adding` has yet to come."""
    if repository.log.size() + proposed + adding <= cap:
        return
    # Recent writes are not compressed yet, and no one should be refused for that.
    try_repack(repository.path)
    repository.log.compact()
    if (used := repository.log.size() + proposed) + adding > cap:
        raise StorageFull(
            f"The workspace holds {used:,} bytes, and this change would take it past its cap of {cap:,}.",
            hint="Close some of the open proposals. "
            * bool(proposed)
            + "Shorten retention, redact a large file, or ask the operator to raise the cap."
            " Deleting a note frees nothing, since its history stays.",
            used=used,
            cap=cap,
        )
