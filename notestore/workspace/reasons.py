"""A key with a folder sees only the reasons that were given for work in that folder.

A push's reason joins the subjects of its commits. Where they differ in their folders, the change's `source`
is `push` and a JSON list with, for each part of the reason, the folders that its commits changed.

A move may edit links far from what it moves. Its `source` is then `relink` and a JSON list of the outermost
folders in which it did nothing else.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from notestore.change import Header, fitted
from notestore.paths import folders_of, is_inside

_PUSH = "push "
_JOINT = "; "
_NO_SUBJECT = "git push"
_RELINK = "relink "
_ONLY_RELINKED = "links updated after a move"


def join_subjects(folders: Mapping[str, set[str]], changed: set[str], limit: int) -> tuple[str, str | None]:
    """The reason and the source of a push, from the folders of each subject and of the whole change."""
    reason = fitted(_JOINT.join(folders) or _NO_SUBJECT, limit)
    if all(each == changed for each in folders.values()):
        return reason, None
    parts = [sorted(each) for subject, each in folders.items() for _ in subject.split(_JOINT)]
    return reason, _PUSH + json.dumps(parts[: len(reason.split(_JOINT))], separators=(",", ":"))


def relink_source(relinked: Iterable[str], changed: Iterable[str]) -> str | None:
    """The source of a change, from the files that it only relinked and those that it was asked to change."""
    concerned = {folder for file in changed for folder in folders_of(file)}
    others = {next((each for each in folders_of(file) if each not in concerned), "") for file in relinked}
    folders = sorted(others - {""})
    return _RELINK + json.dumps(folders, separators=(",", ":")) if folders else None


def only_relinked(header: Header) -> set[str]:
    """The outermost folders in which a change did nothing but edit links."""
    source = header.source or ""
    return set(json.loads(source.removeprefix(_RELINK))) if source.startswith(_RELINK) else set()


def header_for(header: Header, folder: str) -> Header:
    """A header as a caller who is limited to `folder` may see it."""
    if not (folder and header.source):
        return header
    if not only_relinked(header).isdisjoint(folders_of(f"{folder}/")):
        return replace(header, reason=_ONLY_RELINKED, source=None)
    if not header.source.startswith(_PUSH):
        return header
    parts, folders = header.reason.split(_JOINT), json.loads(header.source.removeprefix(_PUSH))
    # A redaction across two parts leaves no way to tell whose each is.
    paired = zip(parts, folders, strict=True) if len(parts) == len(folders) else ()
    seen = [part for part, each in paired if any(is_inside(f"{name}/", folder) for name in each)]
    unseen = _ONLY_RELINKED if header.approved_by and paired else _NO_SUBJECT
    return replace(header, reason=_JOINT.join(seen) or unseen, source=None)
