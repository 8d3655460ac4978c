"""The doors that tests use: REST, the command, a real server, and real git."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx2

from notestore.git.packing import packing_lock
from notestore.git.program import git_environment
from notestore.times import format_time, parse_time

COMMAND = [sys.executable, "-m", "notestore_api.cli"]
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "tester"), ("EMAIL", "tester@example.com"))
}


class Clock:
    """Moves on a millisecond at each reading, and as far as a test says."""

    def __init__(self, start="2026-01-01T00:00:00Z"):
        self.now = parse_time(start)

    def __call__(self):
        self.now += 1
        return self.now

    def advance(self, *, days=0, seconds=0):
        self.now += int((days * 86400 + seconds) * 1000)

    def mark(self):
        """A time after every change so far, and before every later one."""
        return format_time(self())


def git(where, *arguments, stdin=None, env=None, errors="strict"):
    done = subprocess.run(
        ["git", "-C", str(where), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=git_environment() | IDENTITY | (env or {}),
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode(errors=errors)


def fsck(repository):
    with packing_lock(Path(git(repository, "rev-parse", "--absolute-git-dir").strip())):
        git(repository, "fsck", "--strict", "--no-dangling")


def ok(response, status=None):
    assert response.status_code == status if status else response.is_success, response.text
    return response.json()


def refused(response, status, code):
    """Check the error envelope, and return it."""
    error = response.json()
    assert (response.status_code, error.get("code")) == (status, code), response.text
    assert set(error) == {"code", "message", "hint", "details"}
    assert error["message"]
    assert error["hint"]
    return error


class Api:
    """One key on one workspace. The HTTP verbs return the response; the rest expect success."""

    def __init__(self, client, key, workspace="default"):
        self.client, self.key, self.workspace = client, key, workspace
        self.prefix = key[:12]

    def request(self, method, route, body=None, *, headers=None, content=None, **query):
        return self.client.request(
            method,
            f"/api/v0/workspaces/{self.workspace}{quote(route)}",
            # json.dumps, unlike the client's own encoder, lets a lone surrogate through.
            content=content if body is None else json.dumps(body),
            params={name: value for name, value in query.items() if value is not None},
            headers={"Authorization": f"Bearer {self.key}"} | (headers or {}),
        )

    def get(self, route, **options):
        return self.request("GET", route, **options)

    def put(self, route, body=None, **options):
        return self.request("PUT", route, body, **options)

    def patch(self, route, body=None, **options):
        return self.request("PATCH", route, body, **options)

    def post(self, route, body=None, **options):
        return self.request("POST", route, body, **options)

    def delete(self, route, **options):
        return self.request("DELETE", route, **options)

    def with_key(self, label, **fields):
        return Api(self.client, ok(self.post("/keys", {"label": label, **fields}))["key"], self.workspace)

    def write(self, path, content, base=None, **fields):
        return ok(
            self.put(f"/notes/{path}", {"content": content, "baseRevision": base, "reason": "test", **fields})
        )

    def edit(self, path, base=None, **fields):
        return ok(self.patch(f"/notes/{path}", {"baseRevision": base, "reason": "test", **fields}))

    def move(self, path, to, base, **fields):
        return ok(
            self.post("/move", {"path": path, "to": to, "baseRevision": base, "reason": "test", **fields})
        )

    def remove(self, path, base, **fields):
        return ok(self.delete(f"/notes/{path}", baseRevision=base, **{"reason": "test", **fields}))

    def restore(self, path, seq, base, **fields):
        return ok(
            self.post(
                "/restore", {"path": path, "seq": seq, "baseRevision": base, "reason": "test", **fields}
            )
        )

    def rollback(self, **fields):
        return ok(self.post("/rollback", {"reason": "test", **fields}))

    def read(self, path, **query):
        return ok(self.get(f"/notes/{path}", **query))

    def text(self, path, **query):
        return self.read(path, **query)["content"]

    def history(self, path=None, **query):
        return ok(self.get("/history", path=path, **query))

    def activity(self, **query):
        return ok(self.get("/activity", **query))["items"]

    def items(self, **query):
        items, cursor = [], None
        while True:
            page = ok(self.get("/notes", cursor=cursor, **{"limit": 1000, **query}))
            items += page["items"]
            if (cursor := page["cursor"]) is None:
                return items

    def paths(self, **query):
        return [item["path"] for item in self.items(**query)]

    def notes(self):
        return {path: self.text(path) for path in self.paths()}


class Command:
    """The notestore command, as a process, on one data folder."""

    def __init__(self, data):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("NOTESTORE_")}
        self.data = data
        self.env = clean | {"NOTESTORE_DATA": str(data)}

    def __call__(self, *arguments, status=0, stdin="", env=None):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self.env | (env or {}),
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


class Server:
    """`notestore serve` on a free loopback port, in a process group of its own."""

    def __init__(self, command, *arguments, env=None, under=()):
        self.process = subprocess.Popen(
            [*under, *COMMAND, "serve", "--port", "0", *map(str, arguments)],
            stdout=subprocess.PIPE,
            text=True,
            env=command.env | (env or {}),
            start_new_session=True,
        )
        self.url = re.search(r"http://\S+", self.process.stdout.readline())[0]
        self.client = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def api(self, key, workspace="default"):
        return Api(self.client, key, workspace)

    def stop(self, how=signal.SIGTERM):
        """Return the rest of what it printed."""
        self.client.close()
        if self.process.stdout.closed:
            return ""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        with self.process:
            return self.process.stdout.read()

    def kill(self):
        return self.stop(signal.SIGKILL)


def spare_files(under):
    """The inodes of the files that this process holds open in a folder, and that never had a name."""
    found = set()
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if (file := link.readlink()).is_relative_to(under) and file.name.startswith("#"):
                found.add(link.stat().st_ino)
    return found


def holders(data, text):
    """The files of a data folder that hold a text, looking inside git's compressed objects too."""
    needle = text.encode()
    found = [file for file in data.rglob("*") if file.is_file() and needle in _bytes_of(file)]
    for repository in data.glob("**/*.git"):
        dump = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
        if needle in subprocess.run(dump, capture_output=True, check=True, env=git_environment()).stdout:
            found.append(repository)
    return found


def _bytes_of(file):
    # In a process of its own: closing a database file here would drop this process's SQLite locks on it.
    return subprocess.run(["cat", file], capture_output=True).stdout
