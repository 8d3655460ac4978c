"""How a long job tells whoever started it where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Is told the task, how much of it is done, and its total if that is known."""


def unwatched(task: str, done: int, total: int | None) -> None:
    """The progress of a job that nobody is looking at."""
