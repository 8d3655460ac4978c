"""notestore beside itself: a long history, many notes, a long run of writes, many workspaces."""

import os
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import cycle, islice
from operator import add
from pathlib import Path

from benchmarks import servers
from benchmarks.load import Timing, drive
from benchmarks.report import Report
from benchmarks.servers import Notes, spread
from notestore.git.program import run_git
from notestore.jobs.maintenance import maintain
from notestore.search.indexing import index_batch
from notestore.settings import Settings
from notestore.store import Store

_PAGES = {
    "a read": "/notes/{path}?offset=0",
    "a history page": "/history?path={path}",
    "a list page": "/notes?limit=40",
    "an activity page": "/activity",
    "an activity page by folder and key": "/activity?folder=area0&prefix=PREFIX",
    "an activity page by run": "/activity?run=run-3",
    "an activity page by note": "/activity?path={path}&limit=20",
    "an activity page by a rare op and time": "/activity?op=add&since=2020-01-01&limit=20",
}


def _in_turns(port: int, *streams: Iterator[bytes], rounds: int = 4) -> list[Timing]:
    """Each stream takes short turns, so that a machine that drifts affects all alike."""
    turns = [[drive(port, stream, seconds=0.5) for stream in streams] for _ in range(rounds + 1)]
    return [reduce(add, timings) for timings in zip(*turns[1:], strict=True)]


def history(work: Path, installed: Path, report: Report) -> None:
    with Store(Settings(data=work / "data")) as store:
        short = Notes(store, "short", map(spread, range(40)), commits=1000)
        long = Notes(store, "long", map(spread, range(40)), commits=100_000)
    report.section("At 100,000 commits and at 1,000, both on 40 notes")
    with servers.notestore(work / "data") as server:
        streams = {
            name: [each.gets(route.replace("PREFIX", each.key[:12])) for each in (short, long)]
            for name, route in _PAGES.items()
        }
        for name, pair in (streams | {"a write": [short.writes(), long.writes()]}).items():
            at_short, at_long = _in_turns(server.port, *pair)
            report.timing(name, at_long)
            report.at_most("times its cost at 1,000", at_long.median / at_short.median, 1.5)

    report.section("Rebuilding the index at 100,000 commits")
    for file in (work / "data" / "index").glob("long.sqlite*"):
        file.unlink()
    with servers.notestore(work / "data") as server, ThreadPoolExecutor() as pool:
        rebuilt = pool.submit(drive, server.port, islice(long.gets("/notes/{path}"), 1))
        meanwhile = drive(server.port, _paced(short.gets("/notes/{path}"), until=rebuilt.done))
        report.timing("reads of another workspace meanwhile", meanwhile)
        report.at_most("seconds", rebuilt.result().elapsed, 30)


def _paced(requests: Iterator[bytes], until) -> Iterator[bytes]:
    while not until():
        yield next(requests)
        time.sleep(0.01)


def width(work: Path, installed: Path, report: Report) -> None:
    with Store(Settings(data=work / "data")) as store:
        small = Notes(store, "small", map(spread, range(1000)))
        flat = Notes(store, "flat", (f"inbox/note{number}" for number in range(10_000)))
        large = Notes(store, "large", map(spread, range(100_000)))
    report.section("A write, by the size of the workspace")
    with servers.notestore(work / "data") as server:
        base, *others = _in_turns(server.port, small.writes(), flat.writes(), large.writes(), rounds=8)
    report.timing("1,000 notes", base)
    for name, timing in zip(["10,000 notes in one folder", "100,000 notes in all"], others, strict=True):
        report.timing(name, timing)
        report.at_most("times a write at 1,000", timing.median / base.median, 3)


def endurance(work: Path, installed: Path, report: Report) -> None:
    with Store(Settings(data=work / "data")) as store:
        notes = Notes(store, "notes", map(spread, range(1000)))
    report.section("200,000 writes in a row, packing included")
    with servers.notestore(work / "data") as server:
        timing = report.timing("one writer", drive(server.port, islice(notes.writes(), 200_000)))
    with Store(Settings(data=work / "data")) as store:
        while not index_batch(store.access("notes")):
            pass
    report.at_most("p99 over the median", timing.p99 / timing.median, 10)
    subprocess.run(
        [sys.executable, "-m", "notestore_api.cli", "maintain", "--data", work / "data"],
        check=True,
        capture_output=True,
    )
    ours = work / "data" / "workspaces" / "notes.git"
    run_git(shutil.copytree(ours, work / "copy.git"), "config", "--unset", "extensions.preciousObjects")
    run_git(work / "copy.git", "gc", "--quiet", "--prune=now")
    derived = _size(work / "data" / "index")
    report.note(f"{_size(ours) / 1e6:,.0f} MB on disk, and all derived files {derived / 1e6:,.0f} MB")
    report.at_most("the derived files' share of the repository's size", derived / _size(ours), 1 / 2)
    report.at_most("times the size after git gc", _size(ours) / _size(work / "copy.git"), 2)


def _size(folder: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in folder.rglob("*"))


def workspaces(work: Path, installed: Path, report: Report) -> None:
    if not Path("/proc/self").exists():
        report.note("workspaces is skipped: there is no /proc to read memory and open files from")
        return
    with Store(Settings(data=work / "data")) as store:
        many = [Notes(store, f"w{number}", map(spread, range(20))) for number in range(1016)]
        # Otherwise the server would start with their first daily maintenance.
        for record in store.workspaces.all():
            maintain(store, record)
    few, many = many[:16], many[16:]
    for limit in (None, 1024):
        report.section(
            f"Workspaces written and read in turn by 16 clients, {limit or 'any number of'} open files"
        )
        with servers.notestore(work / "data", preexec_fn=limit and partial(_limit_files, limit)) as server:
            # A server that starts looks once at every workspace's search tables.
            server.await_rest()
            at_few, _ = _visit(server, few, report)
            at_many, files = _visit(server, many, report)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
        if not limit:
            report.at_least("share of the rate of 16", at_many.rate / at_few.rate, 1 / 2)
        report.at_most("MB of memory at the peak", int(peak) / 1000, 500)
        report.note(f"{files:,} open files at the peak")


def _limit_files(most: int) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _visit(
    server: servers.Running, each_of: list[Notes], report: Report, visits: int = 10_000
) -> tuple[Timing, int]:
    """The timing, first visits included, and the most files that were open."""
    streams = [(each.writes(), each.gets("/notes/{path}")) for each in each_of]
    requests = [next(stream) for pair in islice(cycle(streams), visits) for stream in pair]
    process, files = Path(f"/proc/{server.process.pid}"), 0
    with ThreadPoolExecutor() as pool:
        load = pool.submit(server.drive, requests, clients=16)
        while not load.done():
            files = max(files, len(os.listdir(process / "fd")))
            time.sleep(0.5)
    return report.timing(f"{len(each_of):,} workspaces", load.result()), files
