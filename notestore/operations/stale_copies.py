"""Keeping redacted text from returning with a copy that was made before the redaction."""

from notestore.control.fingerprints import Fingerprints
from notestore.errors import InvalidRequest
from notestore.operations.activity import folder_scope
from notestore.operations.base_revision import is_redacted_since
from notestore.store import Access
from notestore.workspace.view import View


def knows_of_a_redaction(view: View) -> bool:
    """A key whose folder no redaction has touched must not test its guesses at what was removed elsewhere."""
    if not (view.workspace.redactions and view.caller.folder):
        return view.workspace.redactions > 0
    return next(iter(view.index.entry_ids(folder_scope(view.caller.folder), ("redact",))), None) is not None


def holds_redacted() -> InvalidRequest:
    return InvalidRequest("It holds content that was redacted here.", hint="Take that out.")


def without_redacted(access: Access, note: str, seq: int, text: str) -> str:
    """`text` has grown out of that revision. It stays as it is unless that has been redacted since."""

    def look(view: View) -> str:
        if not is_redacted_since(view, view.index.revision(note, seq)):
            return text
        return Fingerprints(access.store.control).of(view.workspace).clean(text.encode()).decode()

    return access.read(look)
