"""A cluster beside one machine: writes, reads, a cold start, many workspaces, and what PostgreSQL pays."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from benchmarks import servers
from benchmarks.load import drive, request
from benchmarks.report import Report
from notestore.operations.workspaces import create_workspace
from notestore.settings import MIB, Settings
from notestore.store import Store
from tests.cluster.services import S3, Postgres, postgres_programs, sql

NOTES, WORKSPACES, SECONDS, ROUNDS = 1000, 10_000, 2, 3
CACHE_BYTES = 200 * MIB


def cluster(work: Path, report: Report, corpus: Path | None) -> None:
    report.section("A cluster beside one machine")
    if postgres_programs() is None:
        report.note("skipped: PostgreSQL is not installed")
        return
    with closing(Postgres()) as postgres, closing(S3()) as s3:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(s3.env)
        _beside_one_machine(work, report, postgres, _cluster(postgres, s3.new_bucket()))
        if corpus:
            _cold(work, report, corpus, _cluster(postgres, s3.new_bucket()))
        _many(work, report, _cluster(postgres, str(work / "objects")))


def _cluster(postgres: Postgres, objects: str) -> dict[str, str]:
    return {"database_url": postgres.new_database(), "objects_url": objects}


def _env(fields: dict[str, object]) -> dict[str, str]:
    return os.environ | {f"NOTESTORE_{name.upper()}": str(value) for name, value in fields.items()}


def _beside_one_machine(work: Path, report: Report, postgres: Postgres, where: dict[str, str]) -> None:
    notes = []
    for name, fields in (("one", {}), ("node", where)):
        with Store(Settings(data=work / name, **fields)) as store:
            notes.append(servers.Notes(store, "notes", map(servers.spread, range(NOTES))))
    with servers.notestore(work / "one") as one, servers.notestore(work / "node", env=_env(where)) as node:
        for name, clients, target in (
            ("write", 1, 2),
            ("read", 1, 2),
            ("write", 16, None),
            ("read", 16, None),
        ):
            loads = [each.writes() if name == "write" else each.gets("/notes/{path}") for each in notes]
            for server, load in zip((one, node), loads, strict=True):
                drive(server.port, load, clients=clients, seconds=1)
            cpu, wal = _cpu_seconds(postgres), _wal_bytes(where)
            rounds = [
                [
                    drive(server.port, load, clients=clients, seconds=SECONDS)
                    for server, load in zip((one, node), loads, strict=True)
                ]
                for _ in range(ROUNDS)
            ]
            alone, shared = (sum(each[1:], each[0]) for each in zip(*rounds, strict=True))
            report.timing(f"{name}, {clients} at once, one machine", alone)
            report.timing(f"{name}, {clients} at once, cluster", shared)
            each = len(shared.seconds)
            cost = f"{(_cpu_seconds(postgres) - cpu) / each * 1e6:,.0f} us of CPU"
            report.note(
                f"PostgreSQL, for each: {cost} and {(_wal_bytes(where) - wal) / each:,.0f} bytes of WAL"
            )
            if target:
                report.at_most("times the median of one machine", shared.median / alone.median, target)


def _cold(work: Path, report: Report, corpus: Path, where: dict[str, str]) -> None:
    """The corpus also goes to the cluster and back by backup, and must give the same replies each time."""

    def command(data: str, *arguments: object, **fields: object) -> str:
        words = [sys.executable, "-m", "notestore_api.cli", *map(str, arguments), "--data", str(work / data)]
        return subprocess.run(words, env=_env(fields), check=True, capture_output=True, text=True).stdout

    def replies(data: str, **fields: object) -> list[str]:
        asked = (
            ["ls"],
            ["activity", "--limit", 5000],
            ["history", "README", "--limit", 5000],
            ["read", "README"],
        )
        return [command(data, *each, "--json", **fields) for each in asked]

    command("source", "import", corpus)
    key = command("source", "key", "create", "--label", "reader").split()[-1]
    command("source", "backup", work / "there")
    command("first", "recover", work / "there", **where)
    command("first", "backup", work / "back", **where)
    command("again", "recover", work / "back")
    assert replies("source") == replies("first", **where) == replies("again")
    report.note("the corpus gives the same replies on one machine, on the cluster, and back on one machine")
    with servers.notestore(work / "cold", env=_env(where)) as node:
        drive(node.port, [request("GET", "/healthz")])
        read = request("GET", "/api/v0/workspaces/default/notes/README", key=key)
        report.at_most(
            "seconds for a new node's first read of the corpus", drive(node.port, [read]).median, 3
        )


def _many(work: Path, report: Report, where: dict[str, str]) -> None:
    with Store(Settings(data=work / "maker", **where)) as store:
        keys = [create_workspace(store, workspace=f"w{number}").key for number in range(WORKSPACES)]
    body = {"content": servers.text(1), "reason": "benchmark"}
    visits = chain.from_iterable([request("PUT", "/api/v0/workspaces/-/notes/a", body, key)] for key in keys)
    peaks = [0, 0, 0]
    with servers.notestore(work / "busy", env=_env(where | {"cache_bytes": CACHE_BYTES})) as node:
        started = time.perf_counter()
        while part := list(islice(visits, 500)):
            drive(node.port, part, clients=16)
            status = Path(f"/proc/{node.process.pid}/status").read_text()
            used = subprocess.run(["du", "-sk", work / "busy"], capture_output=True, text=True).stdout
            ((connections,),) = sql(
                where["database_url"],
                "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'notestore'",
            )
            now = (
                int(status.partition("VmHWM:")[2].split()[0]) // 1024,
                connections,
                int(used.split()[0]) // 1024,
            )
            peaks = list(map(max, peaks, now))
        rate = WORKSPACES / (time.perf_counter() - started)
    ((size,),) = sql(where["database_url"], "SELECT pg_database_size(current_database())")
    report.note(f"{WORKSPACES:,} workspaces, each fetched and written once: {rate:,.0f} a second")
    report.note(
        "at the peak: {} MB of memory, {} connections, {} MB in a cache of {}".format(
            *peaks, CACHE_BYTES // MIB
        )
    )
    report.note(f"the database takes {size / WORKSPACES / 1000:.1f} KB for each")
    shutil.rmtree(work / "busy")


def _wal_bytes(where: dict[str, str]) -> int:
    return int(sql(where["database_url"], "SELECT pg_current_wal_lsn() - '0/0'")[0][0])


def _cpu_seconds(postgres: Postgres) -> float:
    """Of the server and all its processes, ended ones too."""
    master = (postgres.folder / "data/postmaster.pid").read_text().split()[0]
    children = Path(f"/proc/{master}/task/{master}/children").read_text().split()
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in (master, *children)]
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")
