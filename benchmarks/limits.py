"""What the costliest requests take under a 1 GB memory cap, and what a small read waits meanwhile.

Run from the top of the repository, on Linux: python -m benchmarks.limits [WORD ...]
Words choose the cases whose names hold them.
"""

import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import Report
from tests.properties.extremes import CASES, CROWDS, ZIPS, CappedServer, at_once, import_capped, zip_of_blanks

_PAUSE_SECONDS = 0.005


class Waits(NamedTuple):
    """In milliseconds."""

    median: float
    worst: float
    worst_cpu: float
    worst_list: float

    def __str__(self):
        return f"{self.median:10.0f} {self.worst:9.0f} {self.worst_cpu:13.0f} {self.worst_list:14.0f}"


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(job, *arguments):
    started = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - started, result


def beside_reads(server, bystander, job, *arguments):
    """The job's time and result, and how long small reads and lists took meanwhile, as columns.

    A small read is answered on the event loop, and a list needs a thread. The most CPU time that the
    server used during one read says much the same as the longest read, even on a busy machine.
    """
    reads, lists, used = [], [], []
    with ThreadPoolExecutor(1) as sender:
        sent = sender.submit(timed, job, *arguments)
        while not reads or not sent.done():
            before = cpu_seconds(server)
            reads.append(timed(bystander.read, "small")[0] * 1000)
            used.append((cpu_seconds(server) - before) * 1000)
            lists.append(timed(bystander.paths)[0] * 1000)
            time.sleep(_PAUSE_SECONDS)
    return *sent.result(), Waits(statistics.median(reads), max(reads), max(used), max(lists))


def show(status, seconds, cpu, peak, waits, name):
    print(
        f"{status:>7} {seconds:7.2f} {cpu:7.2f} {peak / 1e6:8.0f} {waits}  {name.replace('_', ' ')}",
        flush=True,
    )


def measure(server, bystander, name, callers):
    apis = [server.new_workspace() for _ in range(callers)]
    cases = [CASES[name](api) for api in apis]
    for api in [] if "search" in name else apis:
        # Waits for the indexer, whose work on the case's notes would be counted too.
        api.get("/search", q="nothing")
    server.peak_bytes()
    used = cpu_seconds(server)
    seconds, responses, waits = beside_reads(server, bystander, at_once, cases)
    cpu, title = cpu_seconds(server) - used, name if callers == 1 else f"{name}, {callers} at once"
    for case, response in zip(cases, responses, strict=True):
        case.verify(response)
    show(responses[0].status_code, seconds, cpu, server.peak_bytes(), waits, title)
    return waits.worst / 1000


def measure_zip(server, bystander, name, file):
    """The CPU time and the memory are the command's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, (status, _), waits = beside_reads(
        server, bystander, import_capped, server, server.new_workspace(), file
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    show(f"exit {status}", seconds, sum(after[:2]) - sum(before[:2]), after.ru_maxrss * 1024, waits, name)


def main(words):
    with tempfile.TemporaryDirectory() as folder, closing(CappedServer(Path(folder) / "data")) as server:
        bystander = server.new_workspace()
        bystander.write("small", "A small note.\n")
        idle = statistics.median(timed(bystander.read, "small")[0] for _ in range(50))
        print(f"A small read takes {idle * 1000:.1f} ms when nothing else runs.")
        print(" status  wall s   CPU s  peak MB  median ms  worst ms  worst CPU ms  worst list ms")
        chosen = {name for name in CASES | ZIPS if not words or any(word in name for word in words)}
        # First, since a command starts with the peak memory of the process that started it.
        for name, notes in ZIPS.items():
            if name in chosen:
                measure_zip(server, bystander, name, zip_of_blanks(Path(folder) / "notes.zip", notes))
        rounds = [*((name, 1) for name in CASES), *CROWDS.items()]
        worst = [measure(server, bystander, name, callers) for name, callers in rounds if name in chosen]
        Report().at_most("the longest small read, seconds", max(worst, default=0), 0.2)


if __name__ == "__main__":
    main(sys.argv[1:])
