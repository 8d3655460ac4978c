"""Run the benchmarks on loopback, with durability on, and print ratios."""

import argparse
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from benchmarks import cluster, commands, scale, speed
from benchmarks.report import Report

ON_REAL_NOTES = ("corpus", "search", "merge", "sync", "backup")


def parts(work: Path, peers: Path, corpus: Path | None, report: Report) -> dict[str, Callable[[], object]]:
    def module(name: str, *arguments: object) -> Callable[[], object]:
        """In a process of its own, so that the memory and CPU time that it reports are its own too."""
        command = [sys.executable, "-u", "-m", f"benchmarks.{name}", *map(str, arguments)]
        return lambda: subprocess.run(command, check=True)

    return {
        "speed": lambda: speed.speed(work, peers, report, corpus),
        "history": lambda: scale.history(work, peers, report),
        "width": lambda: scale.width(work, peers, report),
        "endurance": lambda: scale.endurance(work, peers, report),
        "workspaces": lambda: scale.workspaces(work, peers, report),
        "commands": lambda: commands.commands(work, peers, report, corpus),
        "cluster": lambda: cluster.cluster(work, report, corpus),
        "limits": module("limits"),
        "links": module("links"),
        "files": module("files"),
        "undo": module("undo", *([corpus, "README.md"] if corpus else [])),
    } | {name: module(name, corpus) for name in ON_REAL_NOTES}


def main() -> None:
    report = Report()
    names = list(parts(Path(), Path(), None, report))
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)}; the default is all")
    parser.add_argument(
        "--corpus", type=Path, help="a clone of a git repository of Markdown notes, which is only read"
    )
    parser.add_argument(
        "--peers", type=Path, help="keep the installed peers in this folder, for the next run"
    )
    parser.add_argument("--chart", type=Path, help="draw the comparison with the peers into this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"no such part: {', '.join(unknown)}")
    if arguments.corpus and not (arguments.corpus / ".git").exists():
        parser.error(f"{arguments.corpus} is not a clone with its files checked out")
    corpus, failed = arguments.corpus and arguments.corpus.resolve(), []
    for name in arguments.parts or names:
        report.section(f"== {name}")
        if name in ON_REAL_NOTES and not corpus:
            report.note("skipped: it needs --corpus")
            continue
        with tempfile.TemporaryDirectory(prefix="notestore-benchmark-") as work:
            try:
                parts(Path(work), (arguments.peers or Path(work, "peers")).resolve(), corpus, report)[name]()
            except Exception:
                traceback.print_exc()
                failed.append(name)
    if arguments.chart:
        report.draw(arguments.chart)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
