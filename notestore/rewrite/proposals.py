"""Redaction in proposals, which stand outside the history."""

from notestore.control.proposals import Item, ProposalRecord, Proposals, Texts
from notestore.rewrite.redaction_edits import Redaction


def redact_proposals(proposals: Proposals, edit: Redaction, now: int | None) -> list[str]:
    """The ids of those that hold it. With `now`, and under the workspace's lock, they lose it."""
    return [record.id for record in proposals.all() if _redact(proposals, record, edit, now)]


def _redact(proposals: Proposals, record: ProposalRecord, edit: Redaction, now: int | None) -> bool:
    cleaned = record._replace(
        run=record.run and edit.clean(record.run),
        actor=edit.clean_actor(record.actor),
        closer=record.closer and edit.clean_actor(record.closer),
        verdict=record.verdict and edit.clean(record.verdict),
        moved_folders=tuple(pair for pair in record.moved_folders if all(edit.clean(x) == x for x in pair)),
    )
    items = proposals.items(record.id)
    changes = [change for item in items if (change := _item_change(proposals, record, item, edit))]
    if cleaned == record and not changes:
        return False
    if now is None:
        return True
    with proposals.control.transaction():
        for note, kept in changes:
            if kept:
                proposals.put(record.id, *kept)
            else:
                proposals.drop(record.id, note)
        # The reply that closed it names its reasons.
        proposals.save(cleaned := cleaned._replace(receipt=None))
        proposals.recount()
        if cleaned.state == "open" and not proposals.sizes(record.id):
            verdict = "All that it changed has been redacted."
            proposals.close(cleaned._replace(state="rejected", verdict=verdict, updated=now))
    return True


def _item_change(
    proposals: Proposals, record: ProposalRecord, item: Item, edit: Redaction
) -> tuple[str, tuple[Item, Texts | None] | None] | None:
    """A path cannot be cleaned, so a note with the text in its path leaves the proposal."""
    if edit.removes_note(item.note) or any(edit.clean(file) != file for file in item.files):
        return item.note, None
    texts, is_whole = proposals.texts(record.id, item.note) or (None, True)
    cleaned = (
        item._replace(reasons=tuple(map(edit.clean, item.reasons))),
        texts and Texts(*map(edit.content, texts)),
    )
    if cleaned == (item, texts):
        return None
    # A new checksum would hide the damage.
    return item.note, cleaned if is_whole else None
