"""Backlinks and moves in a small and a large workspace of generated notes.

    python -m benchmarks.links [--notes 100000] [--data KEEP]

Each note has about 1 KB and five links. Each folder has 100 notes, one of them called index, to which
the others link by that name. Times are medians of the whole operation, through the library.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from notestore.derived.tables import bring_level
from notestore.links.tables import LINKS
from notestore.operations.batch import batch
from notestore.operations.links import backlinks, outlinks
from notestore.operations.moving import move
from notestore.operations.reading import read
from notestore.settings import Settings
from notestore.store import Access, Store

SMALL = 2000
HUBS = (0, 10, 100, 1000)
"""How many notes link to each of the notes that are measured."""
PROSE = "Some words about the matter, with `code` and **stress**, as a note has them.\n" * 6


def generated(count: int) -> Iterator[tuple[str, str]]:
    chance = random.Random(1)
    yield from ((f"hubs/hub-{size}", "") for size in HUBS)
    for number in range(count):
        near, far, other = (chance.randrange(count) | 1 for _ in range(3))
        links = [
            "[[index]]",
            f"[[note-{near}]]",
            f"[[{far // 100}/note-{far}#Part|there]]",
            f"[text](../{other // 100}/note-{other}.md)",
            "[[unwritten]]",
            *(f"[[hub-{size}]]" for size in HUBS if size and number % (count // size) == 0),
        ]
        name = f"note-{number}" if number % 100 else "index"
        yield f"{number // 100}/{name}", f"# Note\n\n{PROSE}\n## Part\n\n{PROSE}\n- " + "\n- ".join(links)


def filled(store: Store, count: int) -> Access:
    name = f"links-{count}"
    if name not in [record.name for record in store.workspaces.all()]:
        store.create_workspace(name)
        steps = ({"op": "write", "path": path, "content": text} for path, text in generated(count))
        while operations := list(islice(steps, 1000)):
            batch(store.access(name), operations=operations, reason="benchmark")
    access, started = store.access(name), time.process_time()
    bring_level(access, LINKS)
    size = LINKS.file(store.data, access.record).path.stat().st_size / 1e6
    print(
        f"{count:,} notes: link tables filled in {time.process_time() - started:.1f} s of CPU, {size:.0f} MB"
    )
    return access


def timed(access: Access, call: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU time in milliseconds, with the tables level as a server keeps them."""
    walls, cpus = [], []
    for _ in range(6):
        bring_level(access, LINKS)
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return 1000 * statistics.median(walls), 1000 * statistics.median(cpus)


def to_and_fro(access: Access, path: str) -> Callable[[], object]:
    places = [path, f"{path}-renamed"]

    def rename() -> None:
        base = read(access, path=places[0]).revision
        move(access, path=places[0], to=places[1], base_revision=base, reason="benchmark")
        places.reverse()

    return rename


def cases(access: Access) -> dict[str, Callable[[], object]]:
    return {
        "backlinks, 10": lambda: backlinks(access, path="hubs/hub-10"),
        "backlinks, a page of 100 of 1,000": lambda: backlinks(access, path="hubs/hub-1000"),
        "backlinks of one index, 100": lambda: backlinks(access, path="7/index"),
        "backlinks of the first index, 100": lambda: backlinks(access, path="0/index"),
        "outlinks of a note": lambda: outlinks(access, path="7/note-701"),
        **{f"move, {size:,} notes relinked": to_and_fro(access, f"hubs/hub-{size}") for size in HUBS},
        "move of one index, 100 relinked": to_and_fro(access, "7/index"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--notes", type=int, default=100_000, help="the size of the large workspace")
    parser.add_argument(
        "--data", type=Path, help="a data folder to keep, so that the next run starts at once"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Store(Settings(data=options.data or Path(scratch))) as store,
    ):
        small, large = filled(store, SMALL), filled(store, options.notes)
        print(f"{'ms':36}{SMALL:>8,}     CPU{options.notes:>9,}     CPU  CPU ratio")
        for (name, in_small), in_large in zip(cases(small).items(), cases(large).values(), strict=True):
            (wall, cpu), (large_wall, large_cpu) = timed(small, in_small), timed(large, in_large)
            print(f"{name:36}{wall:8.1f}{cpu:8.1f}{large_wall:9.1f}{large_cpu:8.1f}{large_cpu / cpu:11.1f}")


if __name__ == "__main__":
    main()
