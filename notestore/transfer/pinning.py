"""A repository as it stands at one moment, for long readers that must not hold up packing or a rewrite."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from notestore.errors import Corrupt
from notestore.git.head import BRANCH, Head
from notestore.git.objects import RECOVERY_HINT
from notestore.git.packing import packing_lock
from notestore.git.repository import Repository, create_repository


def empty_repository(path: Path) -> Repository:
    """With our configuration but no objects and no branch. The caller adds them, in that order."""
    create_repository(path)
    for file in (path / BRANCH, *(path / "objects" / "pack").iterdir()):
        file.unlink()
    return Repository(path)


def pin(live: Path, folder: Path) -> Repository:
    """Link the object files into a repository of the same name in `folder`. Writers never wait for this."""
    pinned = empty_repository(folder / live.name)
    try:
        with packing_lock(live):
            # The ref comes first: whatever it reaches was in place before it moved.
            tip = Head(live).read()
            for file in _object_files(live / "objects"):
                _link(file, pinned.path / file.relative_to(live))
    except FileNotFoundError as error:
        file_name = os.path.relpath(error.filename, live.parent)
        raise Corrupt(f"{file_name} is missing.", hint=RECOVERY_HINT, file=file_name) from None
    pinned.head.advance(tip)
    return pinned


def _object_files(objects: Path) -> Iterator[Path]:
    # A pack without an index is still being written, or was left by a crash. Git ignores it too.
    for index in objects.glob("pack/*.idx"):
        if (pack := index.with_suffix(".pack")).exists():
            yield from (pack, index)
    yield from objects.glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 38)


def _link(file: Path, to: Path) -> None:
    to.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        os.link(file, to)
    except OSError:
        # Some file systems have no hard links.
        shutil.copyfile(file, to)
