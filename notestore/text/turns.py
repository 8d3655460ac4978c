"""Work on very long texts takes turns, in all workspaces of a process together.

One such job can hold hundreds of megabytes, and under the GIL several at once would finish no sooner.
"""

import threading
from contextlib import AbstractContextManager, nullcontext

TURN = threading.RLock()

_MANY_LINES = 100_000
_CHARS_LIKE_A_LINE = 32


def turn_for(*texts: str | bytes) -> AbstractContextManager[object]:
    """Hold it while the texts are split into lines. Short ones never wait."""
    lines = sum(text.count("\n") if isinstance(text, str) else text.count(b"\n") for text in texts)
    return TURN if lines + sum(map(len, texts)) // _CHARS_LIKE_A_LINE > _MANY_LINES else nullcontext()
