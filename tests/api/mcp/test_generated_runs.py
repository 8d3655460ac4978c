from concurrent.futures import ThreadPoolExecutor

from tests.support import ok

MINUTE = 60


def note_down(agent, **fields):
    return agent.ok("edit", path="log", append="x\n", create=True, reason="log", **fields)["run"]


def test_writes_that_name_no_run_share_one_for_their_key_which_undoes_them(connect, api):
    first, second = connect("first"), connect("second")
    run = first.ok("write", path="a", content="x", reason="new")["run"]
    assert note_down(second) != run
    assert note_down(first, run="own") == "own"
    assert first.ok("write", path="b", content="x", reason="new")["run"] == run
    api.write("c", "x")
    assert api.activity()[0]["run"] is None
    first.ok("rollback", run=run, reason="undo")
    assert api.paths() == ["c", "log"]


def test_a_run_ends_after_thirty_minutes_without_a_write(agent, clock):
    run = note_down(agent)
    clock.advance(seconds=30 * MINUTE - 1)
    assert note_down(agent) == run
    clock.advance(seconds=29 * MINUTE)
    agent.ok("read", path="log")
    clock.advance(seconds=MINUTE)
    later = note_down(agent)
    assert later != run
    assert note_down(agent) == later


def test_a_run_ends_after_four_hours_however_busy(agent, clock):
    runs = []
    for _ in range(14):
        runs.append(note_down(agent))
        clock.advance(seconds=20 * MINUTE)
    assert runs == [runs[0]] * 12 + [runs[12]] * 2
    assert runs[0] != runs[12]


def test_a_run_is_found_behind_the_work_of_others(agent, api):
    run = note_down(agent)
    for folder in "ab":
        writes = [{"op": "write", "path": f"{folder}/{number}", "content": "x"} for number in range(500)]
        ok(api.post("/batch", {"operations": writes, "reason": "many"}))
    assert note_down(agent) == run


def test_a_request_that_is_repeated_after_its_run_has_ended_gets_its_first_reply(agent, api, clock):
    run = note_down(agent, idempotencyKey="k")
    clock.advance(seconds=60 * MINUTE)
    assert note_down(agent, idempotencyKey="k") == run
    assert api.text("log") == "x\n"


def test_first_writes_that_reach_two_servers_at_once_get_one_run(key, serve, agents):
    both = [agents.over_http(key, url=server.url) for server in (serve(), serve())]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(note_down, both * 8))) == 1
