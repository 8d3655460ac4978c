"""Folders for work under way. One that is in use is locked, so any other is a dead process's."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from notestore.storage.file_locks import locked


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    sweep(root)
    with ExitStack() as held:
        # Keeps a sweep from taking the folder between its making and its locking.
        with locked(root, shared=True):
            folder = Path(tempfile.mkdtemp(dir=root))
            held.enter_context(locked(folder))
        held.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def sweep(root: Path) -> None:
    root.mkdir(mode=0o700, exist_ok=True)
    with locked(root):
        for folder in root.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), locked(folder, wait=False):
                shutil.rmtree(folder)
