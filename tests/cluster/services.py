"""A real PostgreSQL and a real S3 server on loopback, and the nodes that use them."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import httpx2

from tests.support import Command, Server


def postgres_programs():
    """Debian keeps them off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    return Path(found[-1]).parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
    return found


class Postgres:
    def __init__(self):
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="notestore-postgres-")), free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=notestore", "--encoding=UTF8", "--locale=C"
        )
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories='' -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def close(self):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://notestore@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        sql(self.url("postgres"), f"CREATE DATABASE {(name := f'test_{secrets.token_hex(6)}')}")
        return self.url(name)

    def clear(self):
        others = "pg_stat_activity WHERE application_name = 'notestore'"
        sql(self.url("postgres"), f"SELECT pg_terminate_backend(pid) FROM {others}")
        sql(self.url("postgres"), "DROP SCHEMA IF EXISTS notestore CASCADE")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments, "-D", self.folder / "data"]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)


def sql(url, query, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=notestore") as connection:
        cursor = connection.execute(query, values or None)
        return cursor.fetchall() if cursor.description is not None else None


class S3:
    """It keeps its objects in memory, so it goes away by being paused."""

    def __init__(self):
        url = f"http://127.0.0.1:{(port := free_port())}"
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._client = httpx2.Client(base_url=url, trust_env=False, timeout=60)
        self.env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        eventually(self._answers)

    def new_bucket(self):
        self._client.put(name := f"/test-{secrets.token_hex(6)}").raise_for_status()
        return f"s3:/{name}/notes"

    def close(self):
        self._client.close()
        with self.process:
            self.process.kill()

    def _answers(self):
        with suppress(httpx2.TransportError):
            return self._client.get("/").is_success


class Node:
    """`notestore serve` with a cache of its own. It keeps its address when it is started again."""

    def __init__(self, data, env):
        self.data, self.port = data, free_port()
        self.command = Command(data)
        # No request may follow this machine's own AWS settings or proxy.
        own = {
            name: value
            for name, value in self.command.env.items()
            if not re.match("AWS_|.*_PROXY$", name.upper())
        }
        self.command.env = own | env
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = None

    def start(self):
        self.server = Server(self.command, "--port", self.port)

    def kill(self):
        if self.server:
            self.server.kill()

    def empty(self):
        shutil.rmtree(self.data)

    def pause(self):
        os.killpg(self.server.process.pid, signal.SIGSTOP)

    def resume(self):
        os.killpg(self.server.process.pid, signal.SIGCONT)

    def api(self, key, workspace="default"):
        return self.server.api(key, workspace)


class InTurn:
    """An HTTP client that sends each request to the next of several."""

    def __init__(self, clients):
        self._clients = cycle(clients)

    def __getattr__(self, name):
        return getattr(next(self._clients), name)
