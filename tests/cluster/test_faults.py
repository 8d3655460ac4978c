"""Writers and readers across three nodes, while the nodes, the database and the object store fail."""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2

from tests.cluster.services import sql
from tests.support import Api, ok, refused

WRITERS, READERS = 16, 3
NO_FENCE = "import notestore.storage.shared_log as log\nlog.LOCK = log.EXPECTED = ''\n"


class Load:
    """Each writer adds its own notes, and races the others to replace one shared note."""

    def __init__(self, nodes, key):
        self.nodes, self.key = nodes, key
        self.stop, self.give_up = threading.Event(), float("inf")
        self.created, self.won, self.faults = [], [], []
        self.newest = ok(self.send(random, "PUT", "/notes/shared", {"content": "", "reason": "r"}))[
            "revision"
        ]

    def send(self, chance, method, route, body=None):
        """To any node, until one answers."""
        while time.monotonic() < self.give_up:
            try:
                with httpx2.Client(
                    base_url=chance.choice(self.nodes).url, timeout=3, trust_env=False, verify=False
                ) as client:
                    response = Api(client, self.key).request(method, route, body)
                if response.status_code != 503:
                    return response
            except httpx2.TransportError:
                pass
            time.sleep(0.1)
        raise AssertionError("no node answers")

    def write(self, writer):
        chance = random.Random(writer)
        for number in count():
            name = f"w{writer}-{number}"
            size = 700_000 if chance.random() < 0.02 else 10
            body = {"content": os.urandom(size).hex(), "reason": name, "idempotencyKey": name}
            ok(self.send(chance, "PUT", f"/notes/own/{name}", body), 201)
            self.created.append(name)
            base = self.read(chance)
            body = {"content": name, "reason": f"{name}!", "idempotencyKey": f"{name}!", "baseRevision": base}
            if (response := self.send(chance, "PUT", "/notes/shared", body)).status_code == 200:
                self.won.append((base, response.json()["revision"], f"{name}!"))
                self.newest = max(self.newest, response.json()["revision"])
            else:
                refused(response, 409, "conflict")
            if self.stop.is_set():
                return

    def read(self, chance):
        acknowledged, created = self.newest, self.created[-1:]
        revision = ok(self.send(chance, "GET", "/notes/shared"))["revision"]
        assert revision >= acknowledged, "a read was older than an acknowledged write"
        for name in created:
            ok(self.send(chance, "GET", f"/notes/own/{name}"))
        return revision

    def keep_reading(self, reader):
        chance = random.Random(-reader)
        while not self.stop.wait(0.02):
            self.read(chance)

    def run(self, faults):
        with ThreadPoolExecutor(WRITERS + READERS) as pool:
            self.work = [pool.submit(self.write, number) for number in range(WRITERS)]
            self.work += [pool.submit(self.keep_reading, number) for number in range(READERS)]
            try:
                for fault in faults:
                    self.progress()
                    fault()
                self.progress()
            finally:
                self.stop.set()
                self.give_up = time.monotonic() + 90
        for each in self.work:
            each.result()

    def progress(self, writes=WRITERS):
        target, deadline = len(self.created) + writes, time.monotonic() + 120
        while len(self.created) < target and not any(each.done() for each in self.work):
            assert time.monotonic() < deadline, "no progress"
            time.sleep(0.05)

    def check(self):
        assert max(Counter(base for base, _, _ in self.won).values()) == 1, "two writers won one revision"
        for node in self.nodes:
            api, entries, before = node.api(self.key), [], None
            while page := api.activity(limit=200, before=before):
                entries, before = entries + page, page[-1]["id"]
            acknowledged = [("add", 1, name) for name in self.created] + [("add", 1, "r")]
            acknowledged += [("update", revision, reason) for _, revision, reason in self.won]
            assert sorted((each["op"], each["revision"], each["reason"]) for each in entries) == sorted(
                acknowledged
            )


def test_nothing_is_lost_doubled_or_stale_whatever_fails(nodes, postgres, database, s3, long):
    servers, key = nodes(3, s3=True)
    load, chance = Load(servers, key), random.Random(19)

    def kill(*, empty=False):
        (node := chance.choice(servers)).kill()
        if empty:
            node.empty()
        node.start()

    def pause_with_the_lock():
        """Until the others have written again, which they can only once its lock has been taken from it."""
        stuck = "SELECT FROM pg_stat_activity WHERE state = 'idle in transaction' AND query LIKE '%heads%'"
        for node in (chance.choice(servers) for _ in range(500)):
            node.pause()
            time.sleep(0.15)
            if sql(database, f"{stuck} AND state_change < now() - interval '0.1 s'"):
                load.progress(2 * WRITERS)
                return node.resume()
            node.resume()
            time.sleep(0.05)
        raise AssertionError("no node was caught with the lock")

    def crash_postgres():
        postgres.crash()
        try:
            for node in servers:
                refused(node.api(key).get("/notes/shared"), 503, "busy")
        finally:
            postgres.start()

    def lose_the_object_store():
        s3.process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        s3.process.send_signal(signal.SIGCONT)

    faults = [kill, pause_with_the_lock, crash_postgres, lose_the_object_store, lambda: kill(empty=True)]
    load.run([fault for _ in range(8 if long else 1) for fault in chance.sample(faults, len(faults))])
    load.check()
    assert "no problems" in servers[0].command("verify").stdout


def test_the_same_load_fails_without_the_fence(nodes, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_FENCE)
    load = Load(*nodes(3, PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])))

    # Whatever stops it first, such as a node that finds its copy at odds with the log, proves too little.
    with suppress(AssertionError):
        load.run([lambda: load.progress(200)])
    missed = [each for each in load.work if re.search("no note at own/|older than", str(each.exception()))]
    doubled = [base for base, winners in Counter(base for base, _, _ in load.won).items() if winners > 1]
    assert missed or doubled
