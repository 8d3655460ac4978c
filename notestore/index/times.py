"""Whether the recorded times can say what had happened by a given time."""

from notestore.clocks import TOLERANCE
from notestore.errors import Conflict
from notestore.index.snapshot import Snapshot
from notestore.times import format_time


def mending_hint(workspace: str) -> str:
    return f"Check the machine's clock. Once it is right, run: notestore mend-times --workspace {workspace}"


def require_dated(index: Snapshot, time: int, clock: int, workspace: str) -> None:
    """Refuse a time if changes that are dated after it may have been made before it."""
    ask = index.connection.execute
    (after,) = ask("SELECT min(time) FROM changes WHERE time > ?", (time,)).fetchone()
    if after is None:
        return
    made_in_the_gap = (
        "SELECT 1 FROM changes WHERE clock < ? AND clock >= (SELECT max(time) FROM changes WHERE time <= ?)"
    )
    if time <= clock + TOLERANCE < after or ask(made_in_the_gap, (after, time)).fetchone():
        raise Conflict(
            f"It is not known what had happened by {format_time(time)}, because a clock was wrong: changes"
            f" that are dated {format_time(after)} or later may have been made before then.",
            hint=mending_hint(workspace),
            reason="clock",
        )
