"""Undoing the real edits of a git repository of notes after later ones, and the merge's time by size.

python -m benchmarks.merge REPOSITORY
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import pygit2

from notestore.text.merge import merge
from notestore.text.undo import undo_edits

Undo = Callable[[list[str]], str | None]
"""Takes the first edit out of the last version. None stands for a conflict."""

LATER_EDITS = (1, 5)
MOST_VERSIONS = 200
"""Of one note, so that an index which every commit edits does not outweigh the rest."""


def histories(path: str) -> Iterator[list[str]]:
    repository = pygit2.Repository(path)
    log = ["git", "-C", path, "log", "--first-parent", "--reverse", "--raw", "--no-abbrev", "--no-renames"]
    blobs = defaultdict(list)
    changes = subprocess.check_output(log, text=True)
    for blob, name in re.findall(r"^:\d+ \d+ \w+ (\w+) [AM]\t(.*\.md)$", changes, re.MULTILINE):
        blobs[name].append(blob)
    for ids in blobs.values():
        yield [repository[each].read_raw().decode() for each in ids[:MOST_VERSIONS]]


def by_notestore(versions: list[str]) -> str | None:
    undone = undo_edits(versions, {1})
    return None if undone.conflicts else undone.text


def by_git(versions: list[str]) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        for name, index in (("current", -1), ("written", 1), ("before", 0)):
            Path(folder, name).write_bytes(versions[index].encode())
        command = ["git", "merge-file", "-p", "current", "written", "before"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout.decode()


def verdict(versions: list[str], text: str | None) -> str:
    """Counts of words, which know nothing of how a merge works."""
    if text is None:
        return "conflict"
    before, written, current, result = (
        Counter(re.findall(r"\w+", each)) for each in (*versions[:2], versions[-1], text)
    )
    if current - (written - before) - result:
        return "lost a later word"
    return "gained a word" if result - current - (before - written) else "merged"


def undo_real_edits(notes: list[list[str]], name: str, undo: Undo) -> None:
    for later in LATER_EDITS:
        tally: Counter[str] = Counter()
        for versions in notes:
            for start in range(len(versions) - 2):
                window = versions[start : start + 2 + later]
                tally[verdict(window, undo(window))] += 1
        shares = ", ".join(
            f"{kind} {count} ({count / tally.total():.1%})" for kind, count in tally.most_common()
        )
        print(f"{name}, {tally.total()} edits, after up to {later} more: {shares}")


def timed(name: str, job: Callable[..., object], *arguments: object) -> None:
    start = time.process_time()
    job(*arguments)
    print(f"{name:56} {time.process_time() - start:6.3f} s of CPU")


def edited(lines: list[str], first: int, step: int) -> str:
    return "".join(
        f"{line.rstrip()} more\n" if at % step == first and line[0].isalpha() else line
        for at, line in enumerate(lines)
    )


def reworded(words: list[str], first: int) -> str:
    step = len(words) // 50
    return " ".join(f"edit{at}" if at % step == first else word for at, word in enumerate(words))


def time_by_size(notes: list[list[str]]) -> None:
    prose = "\n".join(versions[-1] for versions in notes)
    # Each copy of the corpus gets words of its own, as a real note of that size would have.
    text = "".join(
        re.sub(r"(?m)^([A-Za-z#].*\w)", rf"\1 {copy}", prose) for copy in range(1 + 2**22 // len(prose))
    )
    for kib in (64, 1024, 4096):
        lines = [f"{line}\n" for line in text[: kib * 1024].split("\n")]
        base = "".join(lines)
        for name, step in (("100 places", len(lines) // 50), ("every tenth line", 20)):
            timed(
                f"{kib} KiB, edits tried in {name}",
                merge,
                base,
                edited(lines, 0, step),
                edited(lines, step // 2, step),
            )
        half = base.index("\n# ", len(base) // 2) + 1
        timed(
            f"{kib} KiB, halves swapped",
            merge,
            base,
            base[half:] + base[:half],
            edited(lines, 0, len(lines) // 50),
        )
        words = base.split()
        timed(f"{kib} KiB in one line, 100 words edited", merge, *(reworded(words, at) for at in (-1, 5, 50)))


if __name__ == "__main__":
    corpus = list(histories(sys.argv[1]))
    *others, index = sorted(corpus, key=len)
    for part, notes in (("the most edited note", [index]), ("the other notes", others)):
        undo_real_edits(notes, f"notestore, {part}", by_notestore)
        undo_real_edits(notes, f"git merge-file, {part}", by_git)
    time_by_size(corpus)
