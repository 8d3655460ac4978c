import json
import socket
import subprocess

from tests.support import COMMAND, holders


def test_a_pass_says_what_it_did_and_names_what_it_could_not(vault, command, api):
    vault.write("plan.md", "text\n")
    vault.write("latin\x1b[2J.md", b"caf\xe9")
    done = command("sync", vault.root, status=1)
    assert "Sent 1 added, as the run sync-" in done.stdout
    assert "It is not UTF-8 text" in done.stderr
    assert "\x1b" not in done.stderr
    (vault / "latin\x1b[2J.md").unlink()
    assert command.json("sync", vault.root)["files"] == 1


def test_a_wrong_key_or_an_absent_server_is_named_and_nothing_is_made(command, network, key, tmp_path):
    def refusal(url, key):
        env = {"NOTESTORE_URL": url, "NOTESTORE_KEY": key}
        return command("sync", tmp_path / "vault", env=env, status=1).stderr

    assert "NOTESTORE_KEY" in refusal(network.url, key[:-1])
    assert "NOTESTORE_KEY is not set" in refusal(network.url, "")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "Cannot reach http://127.0.0.1:" in refusal(f"http://127.0.0.1:{silent.getsockname()[1]}", key)
    assert not (tmp_path / "vault").exists()


def test_a_watcher_holds_the_folder_keeps_no_key_and_stops_cleanly(vault, command, network, key, api):
    arguments = [*COMMAND, "sync", vault.root, "--watch", "--json", "--url", network.url]
    with subprocess.Popen(
        arguments, env=command.env | {"NOTESTORE_KEY": key}, stdout=subprocess.PIPE
    ) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["firstPass"]
            assert "Another notestore sync" in command("sync", vault.root, status=1).stderr
            api.write("plan", "text\n")
            assert json.loads(watcher.stdout.readline())["received"]["added"] == 1
        finally:
            watcher.terminate()
    assert watcher.returncode == 0
    assert holders(vault.root, key) == []


def test_a_conflict_of_a_first_pass_is_not_called_a_change_on_both_sides(vault, command, api):
    api.write("plan", "theirs\n")
    vault.write("plan.md", "mine\n")
    assert "Different at a first pass" in command("sync", vault.root).stdout
