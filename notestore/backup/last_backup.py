"""When a data folder was last backed up whole, for monitoring.

It is the time of a file. In the control database it would make every snapshot write that anew.
"""

import os
from pathlib import Path

_FILE = "last-backup"


def last_backup(data: Path) -> int | None:
    """When the last backup that saved every workspace was begun, in milliseconds. None if there was none."""
    try:
        return (data / _FILE).stat().st_mtime_ns // 1_000_000
    except FileNotFoundError:
        return None


def record_backup(data: Path, begun: int) -> None:
    (data / _FILE).touch(mode=0o600)
    os.utime(data / _FILE, ns=(begun * 1_000_000,) * 2)
