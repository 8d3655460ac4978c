import pytest

from notestore.operations.workspaces import create_workspace
from tests.api.git.clones import attempt, packet, post, url_of
from tests.support import Server


@pytest.mark.parametrize("version", [0, 2])
def test_when_git_fails_on_the_server_the_cause_is_logged_and_told(command, store, tmp_path, capfd, version):
    key = create_workspace(store, workspace="broken").key
    with (store.data / "workspaces" / "broken.git" / "config").open("a") as config:
        config.write("[broken\n")
    server = Server(command)
    try:
        api = server.api(key, "broken")
        status, output = attempt(tmp_path, "-c", f"protocol.version={version}", "clone", url_of(api), "clone")
        asked = packet("command=fetch\n") + b"0001" + packet("done\n") + b"0000"
        reply = post(api, "git-upload-pack", asked, Git_Protocol="version=2").text
    finally:
        server.stop()
    assert status != 0
    for told in (output, reply):
        assert "Git failed on the server" in told
        assert "bad config line" in told
        assert str(store.data) not in told
    assert "git upload-pack failed in broken.git" in capfd.readouterr().err
