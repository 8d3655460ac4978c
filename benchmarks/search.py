"""Search on a folder of real notes, then on many notes made from their paragraphs.

    python -m benchmarks.search FOLDER [--notes 100000] [--data KEEP]

Times are of the whole operation, snippets included. `x read` is the ratio to reading one note.
"""

import argparse
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from notestore.operations.batch import batch
from notestore.operations.listing import list_notes
from notestore.operations.reading import read
from notestore.operations.search import search
from notestore.search.database import SearchFile
from notestore.search.indexing import index_batch
from notestore.settings import Settings
from notestore.store import Access, Store

FOLDER = "all"
REPEATS = 3


def real_notes(folder: Path) -> list[tuple[str, str]]:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*.md"))
    visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    return [
        (re.sub(r"[^\w/]+", "-", str(file.with_suffix(""))), (folder / file).read_text()) for file in visible
    ]


def generated_notes(real: list[tuple[str, str]], count: int) -> Iterator[tuple[str, str]]:
    """Each has a real note's title, and as many paragraphs as that note, drawn from all of them."""
    chance = random.Random(1)
    paragraphs = [paragraph for _, text in real for paragraph in text.split("\n\n")[1:]]
    for number in range(count):
        path, text = chance.choice(real)
        title, *rest = text.split("\n\n")
        body = chance.choices(paragraphs, k=min(len(rest), 30))
        yield f"{number // 1000}/{path.rpartition('/')[2]}-{number}", "\n\n".join([title, *body])


def filled(store: Store, name: str, notes: Iterable[tuple[str, str]]) -> Access:
    if name in [record.name for record in store.workspaces.all()]:
        access = store.access(name)
    else:
        store.create_workspace(name)
        access = store.access(name)
        steps = ({"op": "write", "path": f"{FOLDER}/{path}", "content": text} for path, text in notes)
        while operations := list(islice(steps, 1000)):
            batch(access, operations=operations, reason="benchmark")
    wall, cpu = time.perf_counter(), time.process_time()
    while index_batch(access) is None:
        pass
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    count = access.read(lambda view: view.index.count("note"))
    size = SearchFile(store.data, name).path.stat().st_size / 1e6
    print(f"\n{count:,} notes: indexed in {wall:.1f} s ({cpu:.1f} s of CPU), {size:.0f} MB")
    return access


def queries(notes: list[tuple[str, str]]) -> dict[str, list[str]]:
    chance = random.Random(2)
    held = Counter(word for _, text in notes for word in sorted(set(re.findall("[a-z]+", text.lower()))))
    ranked = [word for word, _ in held.most_common()]
    usual = [word for word in ranked if 2 <= held[word] <= len(notes) / 10]
    return {
        "a word in at most a tenth": chance.sample(usual, 40),
        "a word in nearly a tenth": usual[:10],
        "two of those": [" ".join(chance.sample(usual[:100], 2)) for _ in range(10)],
        "the commonest words": ranked[:3],
        "hard queries": [
            *("s*", "th*", "con*", '"of the"', '"the t"*', " ".join(ranked[:4]), " ".join(ranked[:16])),
            *(
                "s* t* a* c* i* o*",
                " ".join(f"{word}*" for word in ranked[:24]),
                "the* con* com* pro* for* and*",
                '"' + "the " * 16 + '"',
            ),
        ],
    }


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """The least wall and CPU time of a few calls, in milliseconds."""
    runs = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        runs.append((1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)))
    return min(runs)


def report(access: Access, kinds: dict[str, list[str]]) -> None:
    paths = [item.path for item in list_notes(access).items]
    one_read = statistics.median(timed(partial(read, access, path=path))[0] for path in paths)
    limited = Access(access.store, access.record, access.caller._replace(role="read", folder=FOLDER))
    print(f"{'ms':40} median    CPU  x read  slowest    CPU")
    for door, suffix in ((access, ""), (limited, ", folder key")):
        for kind, texts in kinds.items():
            runs = sorted((*timed(partial(search, door, q=q)), q) for q in texts)
            (wall, cpu, _), (worst, worst_cpu, q) = runs[len(runs) // 2], runs[-1]
            figures = f"{wall:6.1f} {cpu:6.1f} {wall / one_read:7.0f} {worst:8.1f} {worst_cpu:6.1f}"
            print(f"{kind + suffix:40} {figures}  {q[:30]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder of Markdown notes in English")
    parser.add_argument("--notes", type=int, default=100_000, help="how many notes to generate")
    parser.add_argument(
        "--data", type=Path, help="a data folder to keep, so that the next run starts at once"
    )
    options = parser.parse_args()
    if not (real := real_notes(options.folder)):
        parser.error(f"{options.folder} holds no .md files")
    sample = list(generated_notes(real, 5000))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Store(Settings(data=options.data or Path(scratch))) as store,
    ):
        report(filled(store, "real", real), queries(real))
        report(
            filled(store, f"generated-{options.notes}", generated_notes(real, options.notes)), queries(sample)
        )


if __name__ == "__main__":
    main()
