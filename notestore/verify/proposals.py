"""Checking a workspace's proposals against their checksums."""

from collections.abc import Iterator

from notestore.control.proposals import Proposals
from notestore.verify.finding import Finding

_HINT = "No note is affected. Reject the proposal if it is open, or recover from a backup."


def check_proposals(proposals: Proposals) -> Iterator[Finding]:
    try:
        for record in proposals.all():
            for item in proposals.items(record.id):
                found = proposals.texts(record.id, item.note)
                if found is None and item.edited:
                    # It may have changed meanwhile, and a closed one may have shed its texts.
                    now = proposals.get(record.id)
                    is_whole = not (now and now.state == "open" and item in proposals.items(record.id))
                else:
                    is_whole = found is None or found[1]
                if not is_whole:
                    yield _damaged(f"The text of {item.files[0]} in the proposal {record.id} is damaged.")
    except (ValueError, TypeError):
        yield _damaged("The record of a proposal cannot be read.")


def _damaged(message: str) -> Finding:
    return Finding(file="control.sqlite", message=message, hint=_HINT)
