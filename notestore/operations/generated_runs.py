"""The run of an agent that names none and has no connection to tag.

A run's name holds its start, and the log holds its last write. So nothing else is stored, and since both
are read under the workspace's lock, every worker and node comes to the same run.
"""

import re
from typing import get_args

from notestore.change import Op, new_id
from notestore.index.runs import last_run
from notestore.times import format_time
from notestore.workspace.view import View

_IDLE = 30 * 60_000
_LONGEST = 4 * 60 * 60_000
_GENERATED = re.compile(r"run_[0-9]{8}T[0-9]{6}_[0-9a-z]{6}")


def run_for(view: View) -> str | None:
    """What tags a change that names no run."""
    caller = view.caller
    if caller.run or caller.actor.kind != "mcp":
        return caller.run
    prefix = caller.actor.prefix
    if run := last_run(view.index, prefix, _stem(view.now - _LONGEST), f"{_stem(view.now)}~"):
        newest = view.index.entry(next(view.index.entry_ids("", get_args(Op), prefix=prefix, run=run), 0))
        if newest and lasts(run, view.index.change_of(newest).header.time, view.now):
            return run
    return new_run(view.now)


def new_run(now: int) -> str:
    return new_id(_stem(now))[:-6]


def lasts(run: str | None, last_write: int, now: int) -> bool:
    """Whether this is a generated run that a write would still join."""
    if run is None or not _GENERATED.fullmatch(run):
        return False
    return now - last_write < _IDLE and run > f"{_stem(now - _LONGEST)}~"


def _stem(time: int) -> str:
    """These sort as their times do."""
    return "run_" + re.sub("[-:]", "", format_time(time)[:19])
