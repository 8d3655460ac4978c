import pytest

from notestore.operations.workspaces import create_workspace
from tests.backup.scenarios import flip_a_byte, opened


def test_an_operator_backs_up_lists_checks_and_recovers(api, key, command, folder, fresh):
    api.write("a", "first")
    first = command.json("backup", folder)
    api.write("a", "second", 1)
    said = command("backup", folder, "--prune").stdout
    assert "Backed up 1 workspace" in said
    assert "Pruned no snapshots" in said
    rows = [line.split("\t") for line in command("backup", folder, "--list").stdout.splitlines()]
    assert (len(rows), rows[0][:2]) == (2, [first["at"], "1"])
    assert command.json("verify", "--backup", folder) == {"ok": True, "problems": []}
    assert command.json("recover", folder, "--at", first["at"], "--data", fresh)["workspaces"] == ["default"]
    with opened(fresh, key) as again:
        assert again.notes() == {"a": "first"}


def test_damage_is_named_with_a_failing_status(store, api, command, repository, folder):
    api.write("a", "text")
    flip_a_byte(pack := max(repository.glob("objects/pack/*.pack"), key=lambda file: file.stat().st_size))
    assert pack.name in command("verify", status=1).stderr
    create_workspace(store, workspace="sound")
    assert "Not backed up: default." in command("backup", folder, status=1).stderr


@pytest.mark.parametrize("verb", ["verify", "backup"])
def test_a_mistyped_data_folder_is_neither_sound_nor_saved(command, data, folder, verb):
    arguments = [folder] if verb == "backup" else []
    assert "not a data folder" in command(verb, *arguments, status=1).stderr
    assert not data.exists()
    assert not folder.exists()
