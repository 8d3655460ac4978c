"""The user's editor, and the file that holds typed text until it is safely in a note."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from notestore.errors import InvalidRequest


class TypedFile:
    """It stays unless it is discarded, so no failure, signal or crash can take the text with it."""

    def __init__(self, name: str, data: bytes) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="notestore-")) / name
        self.path.write_bytes(data)

    def discard(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)


def run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Ctrl-C belongs to the editor. A handler, unlike SIG_IGN, is not handed on to it.
    earlier = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        # The variable is a shell command, as for git. The file's name is an argument, never shell text.
        status = subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "notestore", file])
    finally:
        signal.signal(signal.SIGINT, earlier)
    if status:
        raise InvalidRequest(
            f"The editor ({editor}) ended with status {status}, so nothing was written.",
            hint="To use another, set VISUAL or EDITOR.",
        )
