import random

import pytest

from notestore.errors import StorageFull
from notestore.operations.workspaces import set_workspace
from notestore.operations.writing import Write, write
from tests.support import ok, refused

CAP = 100_000


def noise(seed, size=20_000):
    return random.Random(seed).randbytes(size // 2).hex()


def fill(api):
    for number in range(50):
        response = api.put(f"/notes/n{number}", {"content": noise(number), "reason": "r"})
        if not response.is_success:
            return number, refused(response, 507, "storage_full")
    raise AssertionError("the cap was never met")


@pytest.mark.settings(pro_storage_cap_bytes=CAP)
def test_the_write_that_would_pass_the_cap_fails_and_nothing_is_deleted(api):
    count, error = fill(api)
    assert error["details"]["cap"] == CAP
    described = ok(api.get(""))
    assert CAP - 20_000 < described["storageBytes"] <= described["storageCapBytes"] == CAP
    assert api.notes() == {f"n{number}": noise(number) for number in range(count)}


@pytest.mark.settings(pro_storage_cap_bytes=CAP)
def test_writes_that_are_not_yet_packed_do_not_count_against_it(api):
    for base in range(60):
        api.write("log", noise(0, 5000) + str(base), base)
    assert api.read("log")["revision"] == 60


def test_when_full_reads_deletes_and_redaction_still_work(api, store):
    big = api.write("big", noise(1, 300_000))["id"]
    api.write("small", "x")
    set_workspace(store, workspace="default", storage_cap_bytes=CAP)
    refused(api.patch("/notes/small", {"append": "y", "reason": "r"}), 507, "storage_full")
    refused(api.put("/files/a.bin", content=b"x" * 2_000_000, reason="r"), 507, "storage_full")
    assert api.text("small") == "x"
    api.remove("small", 1)
    ok(api.post("/redact", {"noteId": big, "reason": "make room"}))
    assert api.write("new", "fits")["revision"] == 1


@pytest.mark.settings(free_storage_cap_bytes=CAP)
def test_a_workspaces_own_cap_takes_the_place_of_its_plans(api, store):
    assert ok(api.get(""))["storageCapBytes"] is None
    set_workspace(store, workspace="default", plan="free")
    count, _ = fill(api)
    set_workspace(store, workspace="default", storage_cap_bytes=10 * CAP)
    api.write(f"n{count}", noise(count))
    refused(api.patch("/settings", {"storageCapBytes": None}), 400, "invalid_request")


@pytest.mark.settings(pro_storage_cap_bytes=CAP)
def test_writes_that_arrive_together_do_not_pass_the_cap_together(api, access):
    with access.workspace.repository.log.lock():
        sent = [write.submit(access, Write(path=f"n{n}", content=noise(n), reason="r")) for n in range(30)]
    assert {type(each.exception()) for each in sent} == {type(None), StorageFull}
    assert ok(api.get(""))["storageBytes"] <= CAP
