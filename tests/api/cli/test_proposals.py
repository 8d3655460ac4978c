import pytest

import notestore
from notestore.errors import Forbidden


def test_a_proposal_is_made_by_the_library_and_reviewed_by_the_commands(command, serve, key):
    api = (server := serve()).api(key)
    api.write("policy", "30 days\n")
    agent = api.with_key("agent", role="propose")
    with notestore.connect(server.url, agent.key) as notes:
        id_ = notes.write(
            "policy", "14 days\n", base_revision=1, reason="shorter\x1b[2J", run="a"
        ).proposal_id
        notes.write("faq", "Ask.\n", reason="a start", run="a")
        others = [notes.write("x", "x", reason="r", run=run).proposal_id for run in "bc"]
        assert notes.read("policy", run="a").content == "14 days\n"
        assert len(list(notes.iter_proposals("open", limit=1))) == 3
        with pytest.raises(Forbidden):
            notes.accept_proposal(id_)
    remote = {"NOTESTORE_URL": server.url, "NOTESTORE_KEY": key}
    assert id_ in command("proposal", "list", env=remote).stdout
    shown = command("proposal", "show", id_, env=remote)
    assert ("-30 days\n+14 days\n" in shown.stdout, "\x1b" in shown.stdout) == (True, False)
    assert "Nothing was accepted" in command("proposal", "accept", id_, status=1).stderr
    command("proposal", "accept", id_, "--digest", shown.stderr.split()[-1], "--path", "policy", env=remote)
    assert api.notes() == {"policy": "14 days\n"}
    command("proposal", "withdraw", others[0], status=1)
    assert (
        "withdrawn"
        in command("proposal", "withdraw", others[0], env=remote | {"NOTESTORE_KEY": agent.key}).stdout
    )
    assert command.json("proposal", "reject", others[1], "-m", "no")["state"] == "rejected"
