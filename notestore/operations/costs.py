"""What operations pay for reading a text, and how much one change may cost."""

from collections.abc import Iterator
from contextlib import contextmanager

from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.text.effort import OverBudget, budget, spend_on_bytes
from notestore.workspace.view import View

# Under a second, during which the workspace's other writers wait.
_EFFORT_OF_A_CHANGE = 750_000


def paid_text(view: View, revision: Revision | None) -> str:
    """Paid for first, so that a job that cannot afford a text never holds it."""
    if revision and revision.blob:
        spend_on_bytes(revision.blob.size)
    return view.text(revision)


@contextmanager
def one_change() -> Iterator[None]:
    try:
        with budget(_EFFORT_OF_A_CHANGE):
            yield
    except OverBudget:
        raise TooLarge(
            "This is too much work for one change.",
            hint="Send fewer operations or a shorter patch at a time, or write the whole note.",
        ) from None
