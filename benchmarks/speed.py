"""notestore beside its peers, on 1,000 notes."""

from itertools import repeat
from pathlib import Path

from benchmarks import peers, servers
from benchmarks.load import drive, request
from benchmarks.report import Report
from notestore.settings import Settings
from notestore.store import Store

NOTES = 1000
SECONDS = 8
LONG_SECONDS = 24
"""Search puts off indexing for ten seconds during a burst, so a short run would miss its cost."""


def speed(work: Path, installed: Path, report: Report) -> None:
    with Store(Settings(data=work / "data")) as store:
        notes = servers.Notes(store, "notes", map(servers.spread, range(NOTES)))
    with servers.empty() as server:
        drive(server.port, repeat(request("GET", "/")), seconds=1)
        empty = drive(server.port, repeat(request("GET", "/")), clients=16, seconds=SECONDS)
    with servers.notestore(work / "data") as server:
        drive(server.port, notes.writes(), seconds=1)
        alone = drive(server.port, notes.writes(), seconds=SECONDS)
        together = drive(server.port, notes.writes(), clients=16, seconds=LONG_SECONDS)
        # A search waits for the indexing that those writes left.
        drive(server.port, [notes.request("GET", "/search?q=note")])
        reads = drive(server.port, notes.gets("/notes/{path}"), clients=16, seconds=SECONDS)
        # With a query, no reply is given again from memory: as if every read came after a write.
        first_reads = drive(server.port, notes.gets("/notes/{path}?offset=0"), clients=16, seconds=SECONDS)
        creating = drive(server.port, notes.creations(), clients=16, seconds=LONG_SECONDS)

    report.section(panel := "One writer, writes a second")
    report.timing("notestore", alone, panel)
    git = report.timing("git add and git commit", peers.git_commits(work / "git", NOTES, SECONDS), panel)
    report.at_least("times as fast as git, by median", git.median / alone.median, 6)
    try:
        other = peers.basic_memory_writes(installed / "basic-memory", work / "basic-memory", SECONDS)
        report.timing("Basic Memory", other, panel)
        report.at_least("times as fast as Basic Memory, by median", other.median / alone.median, 50)
    except peers.Skipped as why:
        report.note(f"Basic Memory is skipped: {why}")

    report.section(panel := "16 writers on one workspace, writes a second")
    report.timing("notestore, edits", together, panel)
    report.timing("notestore, new notes", creating, panel)
    try:
        with peers.pouchdb(installed / "pouchdb", work / "pouchdb") as server:
            writes = peers.pouchdb_writes()
            drive(server.port, writes, clients=16, seconds=2)
            other = drive(server.port, writes, clients=16, seconds=LONG_SECONDS)
        report.timing("PouchDB server, new notes", other, panel)
        report.at_least("edits, times PouchDB server's rate", together.rate / other.rate, 2)
        report.at_least("new notes, times PouchDB server's rate", creating.rate / other.rate, 2)
    except peers.Skipped as why:
        report.note(f"PouchDB server is skipped: {why}")
    report.at_least("edits, share of the empty route's rate", together.rate / empty.rate, 1 / 12)

    report.section(panel := "16 readers, requests a second")
    report.timing("notestore", reads, panel)
    report.timing("notestore, each a first read", first_reads, panel)
    report.timing("an empty Starlette route", empty, panel)
    report.at_least("share of the empty route's rate", reads.rate / empty.rate, 1 / 3)
    report.at_least("the same for first reads", first_reads.rate / empty.rate, 1 / 3)
