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
    revisions = [entry for entry in change.entries if isinstance(entry, Revision)]
    heads = {revision.note: revision for revision in revisions}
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
    for revision in revisions:
        if revision.blob:
            # A text that this same change replaces again would be in no tree, and git would drop it.
            file = revision.file if revision is heads[revision.note] else f"{_INTERIM}{revision.entry}"
            tree.put(file, revision.blob.oid, read)
        elif revision is heads[revision.note] and not revision.thinned:
            tree.put(tombstone_file(revision.note), pack.add(ObjectType.BLOB, _marker(revision)), read)
    for remark in change.entries:
        if isinstance(remark, Remark) and remark.correction:
            if remark.blob:
                tree.put(correction_file(remark.correction), remark.blob.oid, read)
            else:
                tree.remove(correction_file(remark.correction), read)


def _marker(tombstone: Revision) -> bytes:
    marker = {"id": tombstone.note, "path": tombstone.path, "kind": tombstone.kind, "revision": tombstone.seq}
    return json.dumps(marker, ensure_ascii=False).encode() + b"\n"
