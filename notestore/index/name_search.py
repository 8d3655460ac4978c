"""Finding notes by a part of their path."""

from notestore.index.snapshot import Snapshot
from notestore.paths import folded


def paths_containing(index: Snapshot, part: str, folder: str, most: int) -> list[str]:
    """Live notes beneath a folder: first those where a name starts with `part`, then the shortest."""
    prefix = f"{folder}/" if folder else ""
    rows = index.connection.execute(
        "SELECT path FROM stays WHERE until IS NULL AND deleted = 0 AND kind = 'note'"
        " AND substr(path, 1, length(:prefix)) = :prefix"
        " AND instr(substr(folded, 1, length(folded) - length('.md')), :part)"
        " ORDER BY NOT instr('/' || folded, '/' || :part), length(path), path LIMIT :most",
        {"prefix": prefix, "part": folded(part), "most": most},
    )
    return [path for (path,) in rows]
