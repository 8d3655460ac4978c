import math
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.support import Api, refused

OPERATOR = "an-operator-key-of-some-length"


def samples(server):
    text = server.client.get("/metrics", headers={"Authorization": f"Bearer {OPERATOR}"}).text
    found = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return text, {(sample.name, *sorted(sample.labels.values())): sample.value for sample in found}


def test_metrics_add_up_over_all_workers_and_name_no_note(serve, key):
    server = serve("--workers", 2, env={"NOTESTORE_OPERATOR_KEY": OPERATOR})

    def write_on_a_new_connection(number):
        with httpx2.Client(base_url=server.url, trust_env=False, timeout=60, verify=False) as client:
            Api(client, key).write(f"confidential/{number}", "text")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write_on_a_new_connection, range(60)))
    refused(server.api(key).get("/notes/missing"), 404, "not_found")
    text, values = samples(server)
    assert values["notestore_requests_total", "201", "write"] == 60
    assert values["notestore_requests_total", "404", "read"] == 1
    assert values["notestore_request_seconds_count", "write"] == 60
    assert values["notestore_batch_size_sum",] == 60
    groups = values["notestore_batch_size_count",]
    assert values["notestore_sync_seconds_count",] == values["notestore_index_lag_seconds_count",] == groups
    assert "confidential" not in text
    refused(server.client.get("/metrics", headers={"Authorization": f"Bearer {key}"}), 401, "unauthorized")


def test_without_an_operator_key_there_are_no_metrics(client):
    refused(client.get("/metrics"), 401, "unauthorized")


def test_the_age_of_the_last_backup_and_the_failing_webhooks_are_reported(serve, key, command, tmp_path):
    server = serve(env={"NOTESTORE_OPERATOR_KEY": OPERATOR})
    values = samples(server)[1]
    assert (values["notestore_backup_age_seconds",], values["notestore_failing_webhooks",]) == (math.inf, 0)
    before = time.time()
    command("backup", tmp_path / "backup")
    assert 0 < samples(server)[1]["notestore_backup_age_seconds",] <= time.time() - before
    # The server has no such route, so it refuses every delivery.
    command("webhook", "add", f"{server.url}/nowhere")
    server.api(key).write("a", "text")
    deadline = time.monotonic() + 60
    while samples(server)[1]["notestore_failing_webhooks",] != 1:
        assert time.monotonic() < deadline
        time.sleep(0.1)
