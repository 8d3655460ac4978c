"""A progress bar for long commands. It is drawn on standard error, and only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from notestore_api.cli.output import visible


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives `show(task, done, total)`, with None for a total that is unknown. The bar goes at the end."""
    if not sys.stderr.isatty():
        yield lambda task, done, total: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    current: dict[str, progress.TaskID] = {}

    def show(task: str, done: int, total: int | None) -> None:
        if task not in current:
            if current:
                bar.remove_task(current.popitem()[1])
            current[task] = bar.add_task(visible(task), total=total)
        bar.update(current[task], completed=done, total=total)

    with bar:
        yield show
