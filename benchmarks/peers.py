"""Other ways to keep notes. Each is installed by name into a folder of the run's, or skipped."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.load import Timing, drive, request
from benchmarks.servers import Running, Sample, listening
from notestore.git.program import git_environment


class Skipped(Exception):
    pass


def _install(*command: object) -> None:
    try:
        subprocess.run([str(part) for part in command], check=True, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise Skipped(f"{error.filename} is not on PATH") from None
    except subprocess.CalledProcessError as error:
        raise Skipped(f"it could not be installed: {error.stderr.strip()[-200:]}") from None


def git_commits(folder: Path, sample: Sample, seconds: float) -> Timing:
    """git add and git commit, with every sync on."""
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    durable = ["-c", "core.fsync=objects,derived-metadata,reference", "-c", "gc.auto=0"]

    def git(*arguments: str) -> None:
        subprocess.run(
            ["git", *identity, *durable, *arguments], cwd=folder, check=True, env=git_environment()
        )

    for number in range(sample.size):
        (file := folder / f"{sample.path(number)}.md").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(sample.text(number))
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "-m", "notes")
    taken, started = [], time.perf_counter()
    while (before := time.perf_counter()) < started + seconds:
        file = f"{sample.path(number := len(taken) % sample.size)}.md"
        (folder / file).write_text(sample.text(number) + f"edit {len(taken)}\n")
        git("add", file)
        git("commit", "--quiet", "-m", "benchmark")
        taken.append(time.perf_counter() - before)
    return Timing(taken, time.perf_counter() - started)


@contextmanager
def pouchdb(installed: Path, folder: Path) -> Iterator[Running]:
    program = installed / "node_modules" / ".bin" / "pouchdb-server"
    if not program.exists():
        _install("npm", "install", "--prefix", installed, "pouchdb-server")
    folder.mkdir()
    with listening(lambda port: [program, "--port", port, "--no-stdout-logs"], cwd=folder) as server:
        drive(server.port, [request("PUT", "/notes")])
        yield server


def pouchdb_writes(sample: Sample) -> Iterator[bytes]:
    return (request("PUT", f"/notes/note{number}", {"content": sample.text(number)}) for number in count())


def basic_memory_writes(installed: Path, folder: Path, sample: Sample, seconds: float) -> Timing:
    """write_note over MCP on stdio, without embeddings."""
    program = installed / "bin" / "basic-memory"
    if not program.exists():
        python = next(filter(None, map(shutil.which, ["python3.13", "python3.12"])), sys.executable)
        _install(python, "-m", "venv", installed)
        _install(installed / "bin" / "pip", "install", "--pre", "basic-memory>=0.20")
    folder.mkdir()
    environment = {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "false",
        "BASIC_MEMORY_AUTO_UPDATE": "false",
        "BASIC_MEMORY_NO_PROMOS": "1",
    }
    return asyncio.run(_write_notes(program, environment, folder / "log", sample, seconds))


async def _write_notes(
    program: Path, environment: dict[str, str], log: Path, sample: Sample, seconds: float
) -> Timing:
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=str(program), args=["mcp"], env=environment)
    with log.open("w") as errors:
        async with stdio_client(server, errors) as streams, ClientSession(*streams) as client:
            await client.initialize()

            async def write(number: int) -> float:
                before = time.perf_counter()
                note = {"title": f"note{number}", "content": sample.text(number), "directory": "notes"}
                if (result := await client.call_tool("write_note", note)).is_error:
                    raise RuntimeError(f"Basic Memory refused: {result.content}")
                return time.perf_counter() - before

            await write(sample.size)
            taken: list[float] = []
            while sum(taken) < seconds:
                taken.append(await write(len(taken)))
            return Timing(taken, sum(taken))
