"""The fields that the text form leaves out on purpose. Every other field is printed."""

from collections.abc import Iterator
from functools import cache

from pydantic import BaseModel

from notestore.operations import activity, entries, history, listing, reading
from notestore.operations.models import Touched, Written
from notestore.operations.rollback.models import About
from notestore_api.text_form.framing import field_lines

LEFT_OUT: dict[type[BaseModel], set[str]] = {
    # Programs read the exact lines of a write. MCP adds these two.
    Written: {"id", "change_id"},
    # A deleted one is printed as a tombstone, of either kind.
    Touched: {"kind"},
    # The id is all that a later request needs.
    About: {"kind"},
    # The history names the writer.
    listing.Listed: {"label"},
    # The text has the front matter. It is printed with an outline, which has no text.
    reading.Note: {"fields"},
    activity.Before: {"fields"},
    # The activity has these, and git the commit.
    history.Row: {"op", "path", "change_id", "commit"},
    # These are printed for one entry, and not for a list of them.
    entries.Entry: {"kind", "note_id", "fields", "diff", "has_snapshot", "context"},
    entries.Who: {"kind", "via", "trigger"},
}


def rest(model: BaseModel, *printed: str) -> Iterator[str]:
    """The lines of all the other fields that say something, so that a new field is never dropped."""
    if not (names := _others(type(model), printed)):
        return iter(())
    return field_lines(model.model_dump(include=names, exclude_none=True, exclude_defaults=True))


@cache
def _others(model: type[BaseModel], printed: tuple[str, ...]) -> set[str]:
    return set(model.model_fields).difference(printed, *(LEFT_OUT.get(each, ()) for each in model.__mro__))
