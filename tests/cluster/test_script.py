import os
import signal
import subprocess
from pathlib import Path

import httpx2

from tests.support import Api


def test_the_script_starts_a_cluster_that_keeps_a_note(postgres):
    script = Path(__file__).parents[2] / "scripts/cluster"
    # Below the ports that the system hands out, so that no other test takes one of its six.
    port = 20000 + os.getpid() % 1000 * 10
    with subprocess.Popen([script, str(port)], stdout=subprocess.PIPE, text=True) as running:
        try:
            assert f":{port}" in running.stdout.readline()
            key = running.stdout.readline().split()[-1]
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                Api(client, key).write("plan", "text")
                assert [Api(client, key).text("plan") for _ in range(3)] == ["text"] * 3
        finally:
            running.send_signal(signal.SIGTERM)
