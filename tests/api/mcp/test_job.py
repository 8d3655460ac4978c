"""A whole job, as an agent and then a person would do it."""

import re


def test_an_agent_edits_five_notes_through_a_conflict_and_a_person_takes_its_run_out(api, agents, command):
    notes = {f"git/tip-{number}": f"# Tip {number}\n\nRebase onto master.\n" for number in range(5)}
    for path, text in (notes | {"vim/quit": "# Quit\n"}).items():
        api.write(path, text)
    agent = agents.over_stdio(command, name="claude-code")

    paths = re.findall(r"git/tip-\d", agent.ok("search", q="rebase master").text)
    revisions = {path: agent.ok("read", path=path)["revision"] for path in paths}
    assert set(revisions) == set(notes)

    # Meanwhile, a person changes the very line in one note, and another line in a second.
    api.edit("git/tip-1", 1, expect="Rebase onto master.", replace="Rebase on master, often.")
    api.edit("git/tip-2", 1, expect="# Tip 2", replace="# Second tip")
    theirs = api.notes()

    conflicts = []
    for path, revision in revisions.items():
        edit = {"path": path, "reason": "the branch is now main"}
        reply = agent.call("edit", **edit, baseRevision=revision, expect="onto master", replace="onto main")
        if reply.get("code") == "conflict":
            conflicts.append(path)
            [line] = re.findall(r"^\+([^+].*)", reply.body, re.MULTILINE)
            again = {"expect": line, "replace": line.replace("master", "main")}
            reply = agent.call("edit", **edit, baseRevision=reply["head.revision"], **again)
        assert reply.status == "edit ok"
    assert conflicts == ["git/tip-1"]
    assert api.text("git/tip-1") == "# Tip 1\n\nRebase on main, often.\n"
    assert api.text("git/tip-2") == "# Second tip\n\nRebase onto main.\n"

    run = reply["run"]
    assert command("activity").stdout.count(run) == 5
    api.edit("git/tip-3", append="Added since.\n")
    command("rollback", "--run", run, "--reason", "not yet", "--yes")
    assert api.notes() == theirs | {"git/tip-3": notes["git/tip-3"] + "Added since.\n"}
