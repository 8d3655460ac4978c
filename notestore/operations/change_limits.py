"""How much one change may cost."""

from collections.abc import Iterator
from contextlib import contextmanager

from notestore.errors import TooLarge
from notestore.text.work_budget import OverBudget, budget

# Under a second, during which the workspace's other writers wait.
_EFFORT_OF_A_CHANGE = 750_000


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
