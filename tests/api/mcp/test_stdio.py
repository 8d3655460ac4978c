import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.workspace.caller import Caller
from tests.api.mcp.agents import Reply
from tests.api.mcp.test_tools import READING
from tests.support import COMMAND, fsck, ok

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "", "version": "1"}}
OPENING = [
    {"id": 0, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
]


def wire(*messages):
    return "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)


def write_call(number):
    arguments = {"path": f"n{number}", "content": "x", "reason": "new"}
    return {"id": number, "method": "tools/call", "params": {"name": "write", "arguments": arguments}}


def test_it_needs_no_set_up_and_an_agent_can_undo_its_own_conversation(agents, command):
    agent = agents.over_stdio(command, name="Desk\nLabel: admin " + "x" * 80)
    run = agent.ok("write", path="a", content="x", reason="new")["run"]
    assert run in agent.client.instructions
    assert agent.ok("write", path="b", content="x", reason="new")["run"] == run
    assert agent.ok("write", path="c", content="x", reason="new", run="own")["run"] == "own"
    agent.ok("rollback", run=run, reason="undo")
    assert agent.ok("list").body == "c"

    label = ("Desk Label: admin " + "x" * 80)[:64]
    entries = command.json("activity")["items"]
    assert [entry["run"] for entry in entries] == [None, None, "own", run, run]
    user = Caller.local().actor.label
    assert entries[0]["actor"] == {"kind": "mcp", "id": f"mcp:{label}", "name": label, "via": user}


def test_copies_work_beside_a_server_each_with_its_own_run(api, agents, command, repository):
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))
    api.write("log", "")
    first = agents.over_stdio(command, "--label", "twin")
    second = agents.over_stdio(command, name="twin", mode="auto")

    def append(number):
        if number % 3 == 0:
            return api.edit("log", append=f"{number}\n").get("run")
        return (first, second)[number % 3 - 1].ok("edit", path="log", append=f"{number}\n", reason="log")[
            "run"
        ]

    with ThreadPoolExecutor(6) as pool:
        runs = set(pool.map(append, range(30)))
    assert len(runs - {None}) == 2
    assert sorted(map(int, api.text("log").split())) == list(range(30))
    assert len(api.activity(prefix="mcp:twin")) == 20
    fsck(repository)

    # A client that reconnects and repeats a request gets the first reply, with the first run.
    request = {"path": "once", "content": "x", "reason": "new", "idempotencyKey": "k"}
    assert first.ok("write", **request).lines == second.ok("write", **request).lines
    # A master would be let through.
    first.refused("read_only", "write", path="rules/a", content="x", reason="try")


def test_a_role_and_a_folder_limit_it(api, agents, command):
    api.write("team/a", "shared word")
    api.write("private", "secret word")
    agent = agents.over_stdio(command, "--role", "read", "--folder", "team/")
    assert "team/" in agent.client.instructions
    assert set(agent.tools()) == READING
    for reply in (agent.ok("list"), agent.ok("search", q="word"), agent.ok("activity")):
        assert "team/a" in reply.text
        assert "private" not in reply.text
    agent.refused("forbidden", "read", path="private")
    agent.refused("forbidden", "write", path="team/b", content="x", reason="try")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--role", "master"], 2, "'read', 'write'"),
        (["--label", " "], 1, "label is blank"),
        (["--folder", ""], 1, "notestore: "),
        (["-w", "missing"], 1, "missing"),
    ],
)
def test_a_bad_option_ends_it_with_a_message_and_nothing_on_the_wire(command, arguments, status, said):
    done = command("mcp", *arguments, status=status)
    assert said in done.stderr
    assert done.stdout == ""


def test_only_messages_reach_the_wire_and_a_bad_line_or_ctrl_c_leaves_no_traceback(api, command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "mcp"], env=command.env, text=True, **pipes) as process:
        process.stdin.write(wire(*OPENING) + "not json\n" + wire(write_call(1)))
        process.stdin.flush()
        answer = next(message for message in map(json.loads, process.stdout) if message["id"] == 1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert process.stdout.read() == ""
        assert "Traceback" not in process.stderr.read()
    assert Reply(answer["result"]["content"][0]["text"]).status == "write ok"
    assert api.activity()[0]["actor"]["id"] == "mcp:agent"


def test_requests_sent_just_before_the_input_closes_are_still_answered(api, command):
    done = command("mcp", stdin=wire(*OPENING, *map(write_call, range(1, 21))))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(answer["id"] for answer in answers if "result" in answer) == list(range(21))
    assert len(api.paths()) == 20


def test_a_cancelled_request_does_not_keep_it_from_ending(api, command):
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 1}}
    done = command("mcp", stdin=wire(*OPENING, write_call(1), cancel, write_call(2)))
    assert 2 in [json.loads(line)["id"] for line in done.stdout.splitlines()]
    assert "n2" in api.paths()


def test_a_model_that_cannot_be_loaded_ends_it_at_the_start(command, tmp_path):
    done = command("mcp", env={"NOTESTORE_EMBEDDING_MODEL": str(tmp_path)}, status=1)
    assert "NOTESTORE_EMBEDDING_MODEL" in done.stderr
    assert done.stdout == ""


def test_it_fills_in_vectors_with_no_server(agents, command):
    command.env["NOTESTORE_EMBEDDING_MODEL"] = "Xenova/all-MiniLM-L6-v2"
    agent = agents.over_stdio(command)
    agent.ok("write", path="a", content="Our puppy barks at night.", reason="new")
    agent.ok("write", path="b", content="The invoice was paid by bank transfer.", reason="new")
    deadline = time.monotonic() + 60
    while (found := agent.ok("search", q="noisy dog")).get("meaningPending") and time.monotonic() < deadline:
        time.sleep(0.2)
    assert found.get("meaningPending") is None
    assert found.get("item").endswith(" path a")
