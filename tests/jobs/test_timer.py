import time

from notestore.times import system_clock
from tests.support import holders, ok, refused


def test_a_server_removes_what_is_due_by_its_own_timer(api, store, key, clock, run_jobs, serve, data):
    clock.now = system_clock()
    clock.advance(days=-31)
    ok(api.patch("/settings", {"retentionDays": 30}))
    api.write("a", "long-replaced")
    api.write("a", "lately-replaced", 1)
    clock.advance(days=29.5)
    api.write("a", "the head", 2)
    assert run_jobs().removed == 0

    started = system_clock()
    served = serve("--workers", 2).api(key)
    deadline = time.monotonic() + 60
    while store.workspaces.named("default").maintained < started:
        assert time.monotonic() < deadline
        time.sleep(0.2)

    assert holders(data, "long-replaced") == []
    refused(served.get("/history", path="a", view="revision", seq=1), 410, "thinned")
    assert served.history("a", view="revision", seq=2)["content"] == "lately-replaced"
    assert served.write("a", "still works", 3)["revision"] == 4
    clock.now = system_clock()
