"""The process that renders Markdown: a line of JSON in, a line of JSON out, until its input ends."""

import json
import resource
import signal
import sys
from contextlib import suppress

from notestore_api.web.prose.markdown import convert
from notestore_api.web.prose.unlinked import Unlinked

_COLOURED_SECONDS = 1.5
_CPU_SECONDS = 4.0
_MEMORY_BYTES = 512 * 1024 * 1024


class _TooSlow(BaseException):
    """Not an Exception, so that no library swallows it."""


def _interrupt(*_: object) -> None:
    raise _TooSlow


def _render(text: str) -> Unlinked | None:
    # Nothing handles this timer's signal, so it ends the process even inside compiled code.
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    if "```" in text or "~~~" in text:
        with suppress(_TooSlow):
            signal.setitimer(signal.ITIMER_VIRTUAL, _COLOURED_SECONDS)
            try:
                return convert(text, coloured=True)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return convert(text, coloured=False)


def main() -> None:
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # macOS refuses this limit. The timer bounds memory there too, less tightly.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    for line in sys.stdin.buffer:
        try:
            rendered = _render(json.loads(line))
        except (MemoryError, RecursionError):
            rendered = None
        print(json.dumps(rendered), flush=True)


if __name__ == "__main__":
    main()
