"""Checking that a note is still as its writer last saw it."""

from notestore.change import Revision
from notestore.control.fingerprints import REDACTED
from notestore.errors import Conflict
from notestore.hints import Advice
from notestore.index.rows import THINNED
from notestore.paths import printed
from notestore.workspace.view import View


def conflict(view: View, head: Revision, message: str, reason: str, **details: object) -> Conflict:
    hint: str
    if head.tombstone:
        hint = Advice.DELETED(revision=head.seq)
    elif reason == "replaced":
        # Offering its revision would invite writing one note's text over another's.
        hint = "Read what is there now before you change it. The activity shows what became of yours."
    else:
        hint = Advice.STALE(revision=head.seq)
    return Conflict(message, hint=hint, reason=reason, head=view.describe(head), **details)


def stale(view: View, head: Revision, base: int) -> Conflict:
    return behind(view, head, base, f"{head.path} is at revision {head.seq}, not {base}.", "stale")


def behind(view: View, head: Revision, base: int, message: str, reason: str) -> Conflict:
    """A conflict that also tells of a redaction since `base`, which no diff of the two revisions shows."""
    if not is_redacted_since(view, view.index.revision(head.note, base)):
        return conflict(view, head, message, reason)
    message += f" Text was redacted from revision {base}, and your copy may still hold it."
    return conflict(view, head, message, reason, redacted=True)


def is_redacted_since(view: View, base: Revision | None) -> bool:
    """Whether whoever read this revision as the head may have seen text that it no longer has.

    A merge would take that text for the writer's own, and put it back.
    """
    if base is None or base.kind != "note" or base.thinned or not view.sees(base.file):
        return False
    later = view.index.entry_ids(base.note, ["redact"], after=base.entry)
    return next(later, None) is not None and REDACTED in View.text(view, base)


def head_for(view: View, file: str, base: int | None, note: str | None) -> Revision:
    """The head at a file, if it belongs to the note that the caller read. `base` may still be stale."""
    head = view.find(file) if base is None else view.index.at_file(file)
    if head is None:
        raise Conflict(
            f"There is no longer anything at {printed(file)}, or never was.",
            hint=view.whereabouts(file) or Advice.CREATE(),
            head=None,
        )
    earlier = None if base in (None, head.seq) else view.index.revision_at(file, base or 0)
    if note not in (None, head.note) or (earlier and earlier.note != head.note):
        raise conflict(view, head, f"{head.path} is not the note that you read.", "replaced")
    return head


def current_head(view: View, file: str, base: int, note: str | None) -> Revision:
    head = head_for(view, file, base, note)
    if head.seq != base:
        raise stale(view, head, base)
    return head


def earlier_base(view: View, head: Revision, seq: int) -> Revision:
    """The revision that a stale writer read, provided that the head's text has grown out of it."""
    base = view.index.revision(head.note, seq)
    if head.tombstone or base is None or not view.sees(base.file):
        raise stale(view, head, seq)
    # A write over a tombstone keeps the id. Unlike a restore, it does not go on from the old text.
    since = map(view.index.entry, view.index.entry_ids(base.note, ["add", THINNED], after=base.entry))
    added = (each for each in since if isinstance(each, Revision) and each.op == "add")
    if any(each.restored is None and not each.undoes for each in added):
        raise conflict(view, head, f"{head.path} has been deleted and written anew.", "replaced")
    return base
