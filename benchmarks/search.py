"""Search on a folder of real notes, then on many notes made from their paragraphs.

    python -m benchmarks.search FOLDER [--notes 100000] [--model NAME] [--data KEEP]

Times are of the whole operation, snippets included. `x read` is the ratio to reading one note.
With --model, it measures search with meaning instead, on that many passages.
"""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import notestore
from benchmarks import servers
from benchmarks.load import drive, request
from notestore.operations.batch import batch
from notestore.operations.keys import create_key
from notestore.operations.listing import list_notes, list_tags
from notestore.operations.reading import read
from notestore.operations.search import search
from notestore.search.indexing import index_batch
from notestore.settings import Settings
from notestore.store import Access, Store

FOLDER = "all"
REPEATS = 3
STATUSES = ("open", "open", "done", "done", "done", "dropped")

Notes = list[tuple[str, str]]


def real_notes(folder: Path) -> Notes:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*.md"))
    visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    paths = [re.sub(r"[^\w/]+", "-", str(file.with_suffix(""))) for file in visible]
    return [
        (f"{FOLDER}/{path}", (folder / file).read_text()) for path, file in zip(paths, visible, strict=True)
    ]


def generated_notes(real: Notes, count: int) -> Iterator[tuple[str, str]]:
    """Each has a real note's title, its folder as a tag, two fields, and as many paragraphs from any."""
    chance = random.Random(1)
    paragraphs = [paragraph for _, text in real for paragraph in text.split("\n\n")[1:]]
    for number in range(count):
        path, text = chance.choice(real)
        title, *rest = text.split("\n\n")
        *_, tag, name = path.split("/")
        due = f"2027-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        matter = f"---\ntags: [{tag}]\nstatus: {chance.choice(STATUSES)}\ndue: {due}\n---"
        body = chance.choices(paragraphs, k=min(len(rest), 30))
        yield f"{FOLDER}/{number // 1000}/{name}-{number}", "\n\n".join([matter, title, *body])


def filled(store: Store, name: str, notes: Iterable[tuple[str, str]], language: str = "english") -> Access:
    """A workspace with these notes, indexed. One that is there already is used as it is."""
    if name not in [record.name for record in store.workspaces.all()]:
        store.create_workspace(name)
        steps = ({"op": "write", "path": path, "content": text} for path, text in notes)
        while operations := list(islice(steps, 1000)):
            batch(store.access(name), operations=operations, reason="benchmark")
    with store.control.transaction():
        record = store.workspaces.named(name)
        store.workspaces.save(
            record._replace(settings=record.settings.model_copy(update={"language": language}))
        )
    return store.access(name)


def index(access: Access) -> None:
    started = time.process_time()
    while not index_batch(access):
        pass
    seconds = time.process_time() - started
    heads = access.read(lambda view: list(view.index.listing("note")))
    text = sum(head.blob.size for head in heads if head.blob) / 1e6
    files = (access.store.data / "index").glob(f"{access.record.name}.*.sqlite")
    sizes = ", ".join(f"{file.suffixes[-2][1:]} {file.stat().st_size / 1e6:.1f} MB" for file in sorted(files))
    print(f"\n{len(heads):,} notes, {text:.1f} MB: indexed in {seconds:.1f} s of CPU; {sizes}")


def titles(notes: Notes, count: int) -> Notes:
    """Some notes' paths and first headings."""
    titled = [(path, found[1]) for path, text in notes if (found := re.match(r"# (.+)", text))]
    return random.Random(3).sample(titled, min(count, len(titled)))


def lookups(access: Access, notes: Notes) -> None:
    """How often a note comes first for words that someone who knows it would type."""
    sample, chance = titles(notes, 300), random.Random(4)
    longest = [sorted(re.findall(r"\w+", title), key=len)[-3:] for _, title in sample]
    kinds = {
        "its title": [title for _, title in sample],
        "its title's three longest words": [" ".join(words) for words in longest],
        "two of those": [" ".join(chance.sample(words, min(2, len(words)))) for words in longest],
    }
    for kind, texts in kinds.items():
        found = [[item.path for item in search(access, q=q, limit=5).items] for q in texts]
        pairs = list(zip(sample, found, strict=True))
        first = statistics.fmean(paths[:1] == [path] for (path, _), paths in pairs)
        near = statistics.fmean(path in paths for (path, _), paths in pairs)
        print(f"a note by {kind:35} first {first:.3f}, in the first five {near:.3f}")


def requests(notes: Notes) -> dict[str, list[tuple[Any, dict[str, Any]]]]:
    chance = random.Random(2)
    held = Counter(word for _, text in notes for word in sorted(set(re.findall("[a-z]+", text.lower()))))
    ranked = [word for word, _ in held.most_common()]
    usual = [word for word in ranked if 2 <= held[word] <= len(notes) / 10]
    tags = [tag for tag, _ in Counter(path.split("/")[-2] for path, _ in notes).most_common(5)]
    queries = {
        "a whole question": [f"How do I {title.lower()} when I need to?" for _, title in titles(notes, 40)],
        "a word in at most a tenth": chance.sample(usual, 20),
        "two words in nearly a tenth": [" ".join(chance.sample(usual[:100], 2)) for _ in range(10)],
        "the commonest words": ranked[:3],
        "hard queries": ["s*", "con*", '"of the"', '"the t"*', " ".join(ranked[:16]), "s* t* a* c* i* o*"],
    }
    lists = {
        "a tag": [{"tag": [tag]} for tag in tags],
        "a field": [
            {"where": [each]}
            for each in ("status=open", "status=dropped", "due<2027-03", "status!=done", "due")
        ],
        "a tag and a field, sorted": [
            {"tag": [tag], "where": ["status=open"], "sort": "due"} for tag in tags
        ],
        "all, sorted": [{"sort": "due"}, {"sort": "-at"}],
    }
    found = {kind: [(search, {"q": q}) for q in texts] for kind, texts in queries.items()}
    listed = {kind: [(list_notes, fields) for fields in each] for kind, each in lists.items()}
    return {**found, **listed, "the tags": [(list_tags, {})]}


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """The least CPU and wall time of a few calls, in milliseconds."""
    runs = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        runs.append((1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)))
    return min(runs)


def report(access: Access, kinds: dict[str, list[tuple[Any, dict[str, Any]]]]) -> None:
    paths = [item.path for item in list_notes(access).items]
    one_read = statistics.median(timed(partial(read, access, path=path))[0] for path in paths)
    limited = Access(access.store, access.record, access.caller._replace(role="read", folder=FOLDER))
    print(f"{'ms of CPU':42} median   wall  x read  slowest")
    for door, suffix in ((access, ""), (limited, ", folder key")):
        for kind, calls in kinds.items():
            runs = sorted((*timed(partial(call, door, **fields)), str(fields)) for call, fields in calls)
            (cpu, wall, _), (worst, _, fields) = runs[len(runs) // 2], runs[-1]
            print(
                f"{kind + suffix:42} {cpu:6.1f} {wall:6.1f} {cpu / one_read:7.0f} {worst:8.1f}  {fields[:40]}"
            )


def with_meaning(data: Path, model: str, real: Notes, passages: int) -> None:
    """The many passages repeat 400 real notes, so that few are embedded. A query still scans them all."""
    chance = random.Random(5)
    short = [(path, text) for path, text in real if len(text) < 900 and text.startswith("# ")]
    short = chance.sample(short, min(400, len(short)))
    texts = [text for _, text in short]
    many = ((f"{FOLDER}/{at}", "\n".join(chance.choices(texts, k=10))) for at in range(passages // 10))
    with Store(Settings(data=data, embedding_model=model)) as store:
        access = filled(store, f"passages-{passages}", chain(short, many))
        index(access)
        questions = dict(islice(requests(real).items(), 1))
        as_a_server(access, model, [fields for _, fields in questions["a whole question"]])
        report(access, questions)


def as_a_server(access: Access, model: str, queries: list[dict[str, Any]]) -> None:
    """Have a server embed the passages, then answer 16 clients, and print its peak memory."""
    key = create_key(access, label="benchmark", role="read").key
    paths = [f"/api/v0/workspaces/{access.record.name}/search?{urlencode(each)}" for each in queries]
    with servers.notestore(
        access.store.data, env=os.environ | {"NOTESTORE_EMBEDDING_MODEL": model}
    ) as server:
        with notestore.connect(f"http://127.0.0.1:{server.port}", key) as notes:
            while notes.search(**queries[0]).meaning_pending:
                time.sleep(5)
        drive(server.port, [request("GET", path, key=key) for path in paths * 2], clients=16)
        if (status := Path(f"/proc/{server.process.pid}/status")).exists():
            peak = int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0])
            print(f"peak memory of a server that embedded them and answered 16 clients: {peak / 1000:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder of Markdown notes in English")
    parser.add_argument("--notes", type=int, default=100_000, help="how many notes to generate")
    parser.add_argument("--model", help="measure search with this embedding model instead")
    parser.add_argument(
        "--data", type=Path, help="a data folder to keep, so that the next run starts at once"
    )
    options = parser.parse_args()
    if not (real := real_notes(options.folder)):
        parser.error(f"{options.folder} holds no .md files")
    with tempfile.TemporaryDirectory() as scratch:
        data = options.data or Path(scratch)
        if options.model:
            with_meaning(data, options.model, real, options.notes)
            return
        with Store(Settings(data=data)) as store:
            index(access := filled(store, "real", real))
            lookups(access, real)
            report(access, dict(islice(requests(real).items(), 5)))
            if options.notes:
                index(
                    access := filled(
                        store, f"generated-{options.notes}", generated_notes(real, options.notes)
                    )
                )
                report(access, requests(real))


if __name__ == "__main__":
    main()
