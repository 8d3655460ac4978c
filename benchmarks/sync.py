"""A synced folder against a server: first passes, a pass with nothing to do, and watchers.

python -m benchmarks.sync FOLDER_OF_NOTES [--files 100000]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.report import Report
from benchmarks.servers import notestore, spread, text
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store

_SYNC = [sys.executable, "-m", "notestore_api.cli", "sync"]
_SAVES = 20
_IDLE_SECONDS = 20


def timed_pass(folder: Path, env: dict[str, str]) -> tuple[float, dict]:
    """The whole command, from the start of Python on."""
    started, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([*_SYNC, folder, "--json"], env=env, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - started
    print(f"  a pass: {seconds:.1f} s, with {sum(os.times()[2:4]) - before:.1f} s of the command's own CPU")
    return seconds, json.loads(done.stdout)


@contextmanager
def watching(folder: Path, env: dict[str, str]) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([*_SYNC, folder, "--watch"], env=env, stdout=subprocess.PIPE) as watcher:
        try:
            watcher.stdout.readline()
            yield watcher
        finally:
            watcher.terminate()


def cpu_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def seconds_until(condition: Callable[[], bool]) -> float:
    started = time.perf_counter()
    while not condition():
        if time.perf_counter() - started > 60:
            raise RuntimeError("the save did not arrive")
        time.sleep(0.005)
    return time.perf_counter() - started


def first_passes(one: Path, two: Path, env: dict[str, str], report: Report) -> tuple[float, float]:
    up, sent = timed_pass(one, env)
    down, received = timed_pass(two, env)
    assert sent["sent"]["added"] == received["received"]["added"] > 0
    report.note(f"{sent['files']:,} files, {len(sent['problems'])} refused: {up:.1f} s up, {down:.1f} s down")
    return up, down


def watchers(one: Path, two: Path, env: dict[str, str], report: Report) -> None:
    name = next(path for path in sorted(two.rglob("*.md"))).relative_to(two)
    with watching(one, env) as watcher, watching(two, env) as second:
        delays, before = [], cpu_seconds(watcher) + cpu_seconds(second)
        for number in range(_SAVES):
            (one / name).write_text(saved := text(number))
            delays.append(seconds_until(lambda saved=saved: (two / name).read_text() == saved))
            time.sleep(0.3)
        spent = (cpu_seconds(watcher) + cpu_seconds(second) - before) / _SAVES
        report.note(f"the two watchers spend {1000 * spent:.0f} ms of CPU on a save")
        report.note(f"a save reaches a second watched folder in {statistics.median(delays):.2f} s (median)")
        report.at_most(f"the slowest of {_SAVES} saves, seconds", max(delays), 1)
        before = cpu_seconds(watcher)
        time.sleep(_IDLE_SECONDS)
        report.at_most(
            "an idle watcher, % of a core", 100 * (cpu_seconds(watcher) - before) / _IDLE_SECONDS, 1
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, help="a folder of real notes, which is only read")
    parser.add_argument("--files", type=int, default=100_000, help="for the large folder; 0 leaves it out")
    arguments, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory(prefix="notestore-benchmark-") as temporary:
        work = Path(temporary)
        with Store(Settings(data=work / "data")) as store:
            keys = [create_workspace(store, workspace=name).key for name in ("real", "large")]
        with notestore(work / "data") as server:
            url = f"http://127.0.0.1:{server.port}"
            real, large = (os.environ | {"NOTESTORE_URL": url, "NOTESTORE_KEY": key} for key in keys)

            report.section("Real notes")
            one, two = work / "one", work / "two"
            shutil.copytree(
                arguments.notes, one, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile
            )
            report.at_most("the slower first pass, seconds", max(first_passes(one, two, real, report)), 10)
            watchers(one, two, real, report)
            if not arguments.files:
                return

            report.section("Generated notes")
            one, two = work / "three", work / "four"
            for number in range(arguments.files):
                (file := one / f"{spread(number)}.md").parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text(number))
            first_passes(one, two, large, report)
            idle = [timed_pass(folder, large) for folder in (one, two)]
            assert all(done["run"] is None and done["files"] == arguments.files for _, done in idle)
            report.at_most("a pass with nothing to do, seconds", max(seconds for seconds, _ in idle), 3)
            watchers(one, two, large, report)


if __name__ == "__main__":
    main()
