"""What a typed name refers to. Every place that takes a folder asks here, so none ignores a near miss."""

import re

from notestore.errors import InvalidPath
from notestore.index.snapshot import Snapshot
from notestore.paths import is_inside, printed, spelling

_PATTERN = re.compile(r"(/\*+(\.md)?)+$|\*+$")
# What comes along with a name that is pasted, or quoted once too often.
_PADDING = " \"'`\u200b\ufeff"


def has_held(index: Snapshot, folder: str) -> bool:
    """Whether anything is or ever was in a folder."""
    query = (
        "SELECT 1 FROM stays INDEXED BY stays_ever WHERE kind IN ('note', 'attachment')"
        " AND deleted IN (0, 1) AND path >= ? AND path < ? LIMIT 1"
    )
    return index.has_folder(folder) or bool(
        index.connection.execute(query, (f"{folder}/", f"{folder}0")).fetchone()
    )


def refuse_near_miss(index: Snapshot, name: str, seen: str, *, files: bool = False) -> None:
    """Refuse a name that, but for case, spaces or quotes around it, or a `*`, is a folder inside `seen`.

    With `files`, notes and attachments count too.
    """
    bare = _PATTERN.sub("", name.strip())
    meant = "/".join(filter(None, (segment.strip(_PADDING).strip() for segment in bare.split("/"))))
    inside = next(index.files_in_folders_like(meant), None)
    found = [spelling(inside, meant)] if inside and is_inside(inside, seen) else []
    if files:
        alike = index.files_named_like(f"{meant}.md") + index.files_named_like(meant)
        found += [printed(file) for _, file in alike if is_inside(file, seen)]
    if found:
        raise InvalidPath(
            f"There is no {'note or ' * files}folder {name!r}, but there is {found[0]!r}.",
            hint=f"Use {found[0]}. A name is matched exactly, and a folder covers all that is in it.",
            didYouMean=found[0],
        )
    if bare != name.strip():
        raise InvalidPath(
            f"{name!r} is a pattern, and would match nothing.",
            hint="Give the folder's name alone. It covers all that is in it.",
        )
