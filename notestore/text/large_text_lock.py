"""A lock that lets one job at a time work on a very long text, in all workspaces of a process together.

One such job can hold hundreds of megabytes, and under the GIL several at once would finish no sooner.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from notestore.text.work_budget import spend

TURN = threading.RLock()

LONG_JOB = 100_000
"""A job with a budget of this effort or less never waits for the lock."""

_CHARS_LIKE_A_LINE = 32
_PAUSE_SECONDS = 0.02


def turn_for(*texts: str | bytes) -> AbstractContextManager[object]:
    """The lock to hold while these texts are split into lines; none if they are short. Spends the effort."""
    lines = sum(text.count("\n") if isinstance(text, str) else text.count(b"\n") for text in texts)
    spend(effort := lines + sum(map(len, texts)) // _CHARS_LIKE_A_LINE)
    return _turn() if effort > LONG_JOB else nullcontext()


@contextmanager
def _turn() -> Iterator[None]:
    with TURN:
        # libgit2 holds the GIL for a whole diff. What the last one held up gets to finish before the next.
        time.sleep(_PAUSE_SECONDS)
        yield
