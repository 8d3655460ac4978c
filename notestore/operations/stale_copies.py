"""Taking redacted text out of a copy of a note that was read before the redaction."""

from notestore.control.fingerprints import Fingerprints
from notestore.operations.base_revision import is_redacted_since
from notestore.store import Access
from notestore.workspace.view import View


def without_redacted(access: Access, note: str, seq: int, text: str) -> str:
    """`text` has grown out of that revision. It stays as it is unless that has been redacted since."""

    def look(view: View) -> str:
        if not is_redacted_since(view, view.index.revision(note, seq)):
            return text
        return Fingerprints(access.store.control).of(view.workspace).clean(text.encode()).decode()

    return access.read(look)
