"""How long a command takes to start, as a ratio to Python's own start: python -m benchmarks.commands NOTES"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import Report

_TARGET_SECONDS = 0.2
_COMMAND = [sys.executable, "-m", "notestore_api.cli"]
_TIMED = ("--version", "read start", "ls -n 20", "history start", "write start --force", "search start")


def _least(arguments: list[str], environment: dict[str, str], rounds: int) -> tuple[float, float]:
    """The least seconds, and the least CPU seconds, of several runs. The first also fills the caches."""

    def cpu() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    runs = []
    for _ in range(1 + rounds):
        started, before = time.perf_counter(), cpu()
        subprocess.run(arguments, env=environment, input=b"start\n", stdout=subprocess.DEVNULL, check=True)
        runs.append((time.perf_counter() - started, cpu() - before))
    return min(wall for wall, _ in runs), min(used for _, used in runs)


def commands(work: Path, peers: Path, report: Report, notes: Path | None = None, rounds: int = 10) -> None:
    report.section(f"A command from start to end, the least of {rounds} runs")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NOTESTORE_")}
    # An installed package has its bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment |= {"NOTESTORE_DATA": str(work / "data"), "PYTHONPYCACHEPREFIX": str(work / "bytecode")}
    if notes:
        subprocess.run([*_COMMAND, "import", notes], env=environment, stdout=subprocess.DEVNULL, check=True)
    _least([*_COMMAND, "write", "start"], environment, 0)
    _, python = _least([sys.executable, "-c", "pass"], environment, rounds)
    report.note(f"{'python -c pass':<22}{python:.3f} s of CPU")
    for words in _TIMED:
        wall, used = _least([*_COMMAND, *words.split()], environment, rounds)
        report.note(
            f"{words:<22}{used:.3f} s of CPU, {used / python:.1f} times Python's; {wall:.3f} s in all"
        )
        if words.startswith("read"):
            read = used
    report.at_most("CPU seconds of read", read, _TARGET_SECONDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, nargs="?", help="a folder of notes to import first")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="notestore-benchmark-") as folder:
        commands(Path(folder), Path(folder), Report(), arguments.notes, arguments.rounds)
