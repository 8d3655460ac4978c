"""What the tree holds besides notes, and how a change alters the tree."""

import json
from collections.abc import Mapping

from notestore.change import Change, Remark, Revision
from notestore.git.pack import ObjectType, PackBuilder
from notestore.git.tree import Read, Tree

FORMAT = 1
FORMAT_FILE = ".notestore/format"
FIRST_FILES = {FORMAT_FILE: b"%d\n" % FORMAT, ".gitignore": b".*\n!/.gitignore\n!/.notestore\n"}

_INTERIM = ".notestore/interim/"


def tombstone_file(note: str) -> str:
    return f".notestore/tombstones/{_spread(note)}.json"


def correction_file(correction: str) -> str:
    return f".notestore/corrections/{_spread(correction)}.txt"


def _spread(id_: str) -> str:
    return f"{id_[3]}/{id_[4]}/{id_}"


def apply_change(
    tree: Tree, change: Change, before: Mapping[str, Revision | None], pack: PackBuilder, read: Read
) -> None:
    """`before` has, for each note that the change revises, the revision that the tree holds now."""
    heads = {entry.note: entry for entry in change.entries if isinstance(entry, Revision)}
    if tree.find(_INTERIM, read):
        tree.remove(_INTERIM, read)
    # Every note leaves before any arrives, since two may be trading places.
    for note, head in heads.items():
        if (old := before[note]) is None or old.thinned:
            continue
        if old.tombstone:
            tree.remove(tombstone_file(note), read)
        elif old.file != head.file or not head.blob:
            tree.remove(old.file, read)
    for entry in change.entries:
        if isinstance(entry, Remark):
            if entry.correction and entry.blob:
                tree.put(correction_file(entry.correction), entry.blob.oid, read)
            elif entry.correction:
                tree.remove(correction_file(entry.correction), read)
        elif entry.blob:
            # A text that this same change replaces again would be in no tree, and git would drop it.
            file = entry.file if entry is heads[entry.note] else f"{_INTERIM}{entry.entry}"
            tree.put(file, entry.blob.oid, read)
        elif entry is heads[entry.note] and not entry.thinned:
            tree.put(tombstone_file(entry.note), pack.add(ObjectType.BLOB, _marker(entry)), read)


def _marker(tombstone: Revision) -> bytes:
    marker = {"id": tombstone.note, "path": tombstone.path, "kind": tombstone.kind, "revision": tombstone.seq}
    return json.dumps(marker, ensure_ascii=False).encode() + b"\n"
