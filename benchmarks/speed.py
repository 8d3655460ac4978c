"""notestore beside its peers: on 1,000 generated notes, and on real ones."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice, repeat
from pathlib import Path

from benchmarks import peers, servers
from benchmarks.load import Timing, drive, request
from benchmarks.report import Report
from benchmarks.servers import Sample
from notestore.settings import Settings
from notestore.store import Store

SECONDS = 8
LONG_SECONDS = 24
"""Search puts off indexing for ten seconds during a burst, so a short run would miss its cost."""
WRITES_BESIDE_READS = 50


def speed(work: Path, installed: Path, report: Report, corpus: Path | None) -> None:
    samples = {"generated": Sample.generated(1000)} | ({"real": Sample.of_folder(corpus)} if corpus else {})
    for name, sample in samples.items():
        report.section(f"On {sample.size:,} {name} notes")
        # The chart shows the last of them.
        report.rates.clear()
        (work / name).mkdir()
        _compare(work / name, installed, report, sample)


def _compare(work: Path, installed: Path, report: Report, sample: Sample) -> None:
    with Store(Settings(data=work / "data")) as store:
        notes = servers.Notes(store, "notes", map(sample.path, range(sample.size)), text=sample.text)
    with servers.empty() as server:
        server.drive(repeat(request("GET", "/")), seconds=1)
        empty = server.drive(repeat(request("GET", "/")), clients=16, seconds=SECONDS)
    with servers.notestore(work / "data") as server:
        server.drive(notes.writes(), seconds=1)
        alone = server.drive(notes.writes(), seconds=SECONDS)
        together = server.drive(notes.writes(), clients=16, seconds=LONG_SECONDS)
        # A search waits for the indexing that those writes left.
        server.drive([notes.request("GET", "/search?q=note")])
        server.await_rest()
        reads, beside = _reads_beside_writes(server, notes)
        # With a query, no reply comes from the cache.
        uncached = server.drive(notes.gets("/notes/{path}?offset=0"), clients=16, seconds=SECONDS)
        creating = server.drive(notes.creations(sample.path), clients=16, seconds=LONG_SECONDS)

    report.section(panel := "One writer, writes a second")
    report.timing("notestore", alone, panel)
    git = report.timing("git add and git commit", peers.git_commits(work / "git", sample, SECONDS), panel)
    report.at_least("times as fast as git, by median", git.median / alone.median, 8)
    try:
        other = peers.basic_memory_writes(installed / "basic-memory", work / "basic-memory", sample, SECONDS)
        report.timing("Basic Memory", other, panel)
        report.at_least("times as fast as Basic Memory, by median", other.median / alone.median, 50)
    except peers.Skipped as why:
        report.note(f"Basic Memory is skipped: {why}")

    report.section(panel := "16 writers on one workspace, writes a second")
    report.timing("notestore, edits", together, panel)
    report.timing("notestore, new notes", creating, panel)
    try:
        with peers.pouchdb(installed / "pouchdb", work / "pouchdb") as server:
            writes = peers.pouchdb_writes(sample)
            server.drive(writes, clients=16, seconds=2)
            other = server.drive(writes, clients=16, seconds=LONG_SECONDS)
        report.timing("PouchDB server, new notes", other, panel)
        report.at_least("edits, times PouchDB server's rate", together.rate / other.rate, 2)
        report.at_least("new notes, times PouchDB server's rate", creating.rate / other.rate, 2)
    except peers.Skipped as why:
        report.note(f"PouchDB server is skipped: {why}")
    report.at_least("edits, share of the empty route's rate", together.rate / empty.rate, 1 / 12)

    report.section(panel := "16 readers, requests a second")
    report.timing("notestore, beside a writer", reads, panel)
    report.note(f"The writer made {beside.rate:.0f} writes a second.")
    report.timing("notestore, with no cache", uncached, panel)
    report.timing("an empty Starlette route", empty, panel)
    report.at_least("beside a writer, share of the empty route's rate", reads.rate / empty.rate, 1 / 3)


def _reads_beside_writes(server: servers.Running, notes: servers.Notes) -> tuple[Timing, Timing]:
    server.drive(islice(notes.gets("/notes/{path}"), len(notes.revisions)), clients=16)
    with ThreadPoolExecutor(1) as writer:
        writes = writer.submit(drive, server.port, _paced(notes.writes()), seconds=LONG_SECONDS)
        return server.drive(notes.gets("/notes/{path}"), clients=16, seconds=LONG_SECONDS), writes.result()


def _paced(requests: Iterator[bytes]) -> Iterator[bytes]:
    for due in count(time.perf_counter(), 1 / WRITES_BESIDE_READS):
        time.sleep(max(0, due - time.perf_counter()))
        yield next(requests)
