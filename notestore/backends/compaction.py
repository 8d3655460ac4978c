"""Replacing a log's newest packs with one compressed pack in the object store."""

from pathlib import Path

from notestore.git.packing import packing_lock
from notestore.git.program import run_git
from notestore.storage.packs import Packs, Span
from notestore.storage.postgres import Database
from notestore.storage.shared_log import HEAD, SharedLog

_GROWTH = 2
_SHRINKS = 4
"""About how many times smaller a pack that was written in haste becomes."""
_APPENDS = """
SELECT generation, first_seq, p.seq, base, p.tip, sum(size), bool_and(object IS NULL OR name LIKE 'fresh%%')
FROM heads JOIN packs p USING (workspace) WHERE workspace = %s GROUP BY 1, 2, 3, 4, 5 ORDER BY p.seq
"""


def compact(log: SharedLog, database: Database, packs: Packs, scratch: Path, *, wait: bool) -> None:
    """Each pack that is left is at least twice the size of all later ones, so a log has few."""
    rows = database.execute(_APPENDS, (log.workspace,)).fetchall()
    start, later = len(rows), 0
    for place, (*_, size, is_fresh) in reversed(list(enumerate(rows))):
        if is_fresh or size < later * _GROWTH:
            start = place
        later += size / _SHRINKS if is_fresh else size
    if start >= len(rows) - 1:
        return
    generation, first_seq, _, base, *_ = rows[start]
    span = Span(first_seq, rows[-1][2], base, rows[-1][4])
    # A writer that asks for this holds the lock, and its copy is level.
    if not log.is_level():
        with log.lock_copy():
            log.pull()
    revisions = f"{span.tip}\n" + (f"^{base}\n" if base else "")
    with packing_lock(log.repository, wait=wait):
        arguments = ["pack-objects", "--revs", "--delta-base-offset", "--quiet", "--window=4"]
        made = run_git(log.repository, *arguments, str(scratch / "rough"), stdin=revisions.encode())
    file = scratch / f"rough-{made.decode().strip()}.pack"
    # Git copies packed objects unread, and damage to this node's copy must not reach the log.
    run_git(log.repository, "verify-pack", str(file))
    pack = packs.of_file(log.workspace, file, largest_row=0)
    with database.transaction() as connection:
        head = connection.execute(HEAD + " FOR KEY SHARE", (log.workspace,)).fetchone()
        # Another compaction, whose node was taken for dead, may have merged across either end.
        ends = "SELECT FROM packs WHERE workspace = %s AND {} = %s FOR UPDATE"
        if (
            head
            and head[0] == generation
            and connection.execute(ends.format("first_seq"), (log.workspace, span.first_seq)).rowcount
            and connection.execute(ends.format("seq"), (log.workspace, span.seq)).rowcount
        ):
            connection.execute(
                "WITH old AS (DELETE FROM packs WHERE workspace = %s AND seq BETWEEN %s AND %s"
                " RETURNING object) UPDATE objects SET touched = now() FROM old WHERE key = object",
                (log.workspace, span.first_seq, span.seq),
            )
            packs.insert(connection, log.workspace, span, pack)
