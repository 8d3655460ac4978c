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


def test_an_agent_follows_a_link_changes_a_section_sets_a_field_renames_the_note_and_undoes_it(api, agent):
    plan = "---\nstatus: open # for now\n---\n# Launch\n\n## Venue\n\nThe boathouse.\n\n## Food\n\nSoup.\n"
    api.write("plans/launch", plan)
    api.write("index", "See [[plans/launch#Venue|where]] and [the plan](plans/launch.md).\n")
    before = api.notes()

    link = re.search(r"\[\[.*?\]\]", agent.ok("read", path="index").body)[0]
    venue = agent.ok("read", link=link, **{"from": "index"})
    assert venue.body == "## Venue\n\nThe boathouse.\n\n"

    def change(tool, last, **fields):
        return agent.ok(tool, path=last["path"], baseRevision=last["revision"], reason="replan", **fields)

    edited = change("edit", venue, section=venue["section"], replace="The pier.\n")
    edited = change("edit", edited, set={"status": "booked"})
    moved = change("move", edited, to="events/opening")
    assert (moved["relinked"], moved["links"]) == ("index", "relinked 1 broken 0")
    assert api.notes() == {
        "events/opening": plan.replace("boathouse", "pier").replace("open", "booked"),
        "index": before["index"].replace("plans/launch", "events/opening"),
    }

    digest = agent.ok("rollback", run=moved["run"], dryRun=True)["digest"]
    agent.ok("rollback", run=moved["run"], expectedDigest=digest, reason="as it was")
    assert api.notes() == before
