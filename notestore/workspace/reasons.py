"""A push's reason joins the subjects of its commits. A key with a folder sees only that folder's.

Where they differ in that, the change's `source` is `push` and a JSON list with, for each part of the
reason, the folders that its commits changed.
"""

import json
from collections.abc import Mapping
from dataclasses import replace

from notestore.change import Header, fitted
from notestore.paths import is_inside

_PUSH = "push "
_JOINT = "; "
_NO_SUBJECT = "git push"


def join_subjects(folders: Mapping[str, set[str]], changed: set[str], limit: int) -> tuple[str, str | None]:
    """The reason and the source of a push, from the folders of each subject and of the whole change."""
    reason = fitted(_JOINT.join(folders) or _NO_SUBJECT, limit)
    if all(each == changed for each in folders.values()):
        return reason, None
    parts = [sorted(each) for subject, each in folders.items() for _ in subject.split(_JOINT)]
    return reason, _PUSH + json.dumps(parts[: len(reason.split(_JOINT))], separators=(",", ":"))


def header_for(header: Header, folder: str) -> Header:
    """A header as a caller who is limited to `folder` may see it."""
    if not (folder and header.source and header.source.startswith(_PUSH)):
        return header
    parts, folders = header.reason.split(_JOINT), json.loads(header.source.removeprefix(_PUSH))
    # A redaction across two parts leaves no way to tell whose each is.
    paired = zip(parts, folders, strict=True) if len(parts) == len(folders) else ()
    seen = [part for part, each in paired if any(is_inside(f"{name}/", folder) for name in each)]
    return replace(header, reason=_JOINT.join(seen) or _NO_SUBJECT, source=None)
