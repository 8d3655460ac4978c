import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pyrage
import pytest

from notestore.backup.checking import verify_backup
from notestore.backup.listing import list_snapshots
from notestore.backup.saving import back_up
from notestore.errors import InvalidRequest
from notestore.git.program import git_environment
from notestore.operations.workspaces import create_workspace
from notestore.storage.blobs import open_destination
from notestore.storage.encryption import Encryption
from tests.backup.scenarios import contents, flip_a_byte, opened, recovered_notes, redact


@pytest.fixture
def new_identity(tmp_path):
    def make():
        identity = pyrage.x25519.Identity.generate()
        (file := tmp_path / f"{identity.to_public()}.txt").write_text(f"# a comment\n{identity}\n")
        return str(identity.to_public()), file

    return make


def at(folder, recipients=(), identities=()):
    return open_destination(str(folder), Encryption(recipients, identities))


def test_an_encrypted_backup_is_made_without_the_identity_and_read_only_with_it(
    api, key, command, folder, fresh, new_identity
):
    (recipient, identity), (_, another) = new_identity(), new_identity()
    api.write("a", "first")
    command("backup", folder, "--recipient", recipient)
    api.write("b", "second")
    assert command.json("backup", folder, "--recipient", recipient)["newChains"] == []
    pieces = [data for name, data in contents(folder).items() if name.startswith(("control", "workspaces"))]
    assert {data[:21] for data in pieces} == {b"age-encryption.org/v1"}
    assert "--identity" in command("recover", folder, "--data", fresh, status=1).stderr
    assert "not be decrypted" in command("verify", "--backup", folder, "--identity", another, status=1).stderr
    assert not fresh.exists()
    command("recover", folder, "--data", fresh, "--identity", identity)
    with opened(fresh, key) as again:
        assert again.notes() == {"a": "first", "b": "second"}


def test_a_run_that_would_add_plain_text_or_cannot_prune_is_refused(store, key, folder, new_identity):
    recipient, _ = new_identity()
    back_up(store, at(folder, [recipient]))
    before = contents(folder)
    with pytest.raises(InvalidRequest, match="this run would not be"):
        back_up(store, at(folder))
    with pytest.raises(InvalidRequest, match="needs to read it"):
        back_up(store, at(folder, [recipient]), pruning=True)
    assert contents(folder) == before


def test_new_recipients_get_a_whole_backup_and_pruning_leaves_nothing_plain(
    store, api, key, folder, fresh, new_identity
):
    (old, _), (new, identity) = new_identity(), new_identity()
    api.write("a", "text")
    back_up(store, at(folder))
    assert back_up(store, at(folder, [old])).new_chains == ["default"]
    assert back_up(store, at(folder, [new], [identity]), pruning=True).pruned.snapshots == 2
    assert {file.suffix for file in folder.glob("[cw]*/**/*") if file.is_file()} == {".age"}
    assert recovered_notes(at(folder, [], [identity]), fresh, key) == {"a": "text"}


def test_pruning_finds_redacted_text_in_encrypted_pieces(store, api, folder, new_identity):
    recipient, identity = new_identity()
    destination = at(folder, [recipient], [identity])
    create_workspace(store, workspace="other")
    back_up(store, destination)
    api.write("leak", "hunter2")
    back_up(store, destination)
    redact(api, "hunter2")
    back_up(store, destination, pruning=True, keep_days=90)
    assert [len(each.workspaces) for each in list_snapshots(at(folder)).items] == [2, 1, 2]
    assert {file.suffix for file in folder.glob("control/*")} == {".age"}
    assert verify_backup(destination) == []
    flip_a_byte(bundle := max(folder.rglob("*.bundle.age")))
    assert [each.file for each in verify_backup(destination)] == [str(bundle.relative_to(folder))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_identity_file_is_read_as_windows_saves_it(store, key, folder, new_identity, encoding):
    recipient, identity = new_identity()
    identity.write_bytes(identity.read_text().replace("\n", "\r\n").encode(encoding))
    back_up(store, at(folder, [recipient]))
    assert verify_backup(at(folder, [], [identity])) == []


def test_keys_that_are_mixed_up_are_refused_and_never_shown(new_identity):
    recipient, identity = new_identity()
    with pytest.raises(InvalidRequest, match="not an age public key") as refusal:
        Encryption([identity.read_text().split()[-1]])
    assert "SECRET" not in refusal.value.message
    for content in (recipient, ""):
        identity.write_text(content)
        with pytest.raises(InvalidRequest, match="not an age identity"):
            Encryption([], [identity])


@pytest.mark.skipif(not shutil.which("age") and "CI" not in os.environ, reason="needs the age program")
def test_age_and_git_alone_get_the_notes_out_by_the_commands_in_the_docs(store, api, folder, tmp_path):
    def run(*command, **options):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, **options).stdout

    run("age-keygen", "--output", identity := tmp_path / "key.txt")
    destination = at(folder, [run("age-keygen", "-y", identity).decode()], [identity])
    for name in ("a", "b"):
        api.write(name, f"text of {name}")
        back_up(store, destination)
    assert verify_backup(destination) == []
    page = (Path(__file__).parents[2] / "docs/backup.md").read_text()
    unpack, decrypt = re.findall(r"```sh\n(.*?)```", page.partition("## With git alone")[2], re.DOTALL)
    variables = {"BACKUP": str(folder), "WORKSPACE": "default", "IDENTITY": str(identity)}
    run("sh", "-euc", decrypt + unpack, env=git_environment() | variables)
    assert [(tmp_path / f"notes/{name}.md").read_text() for name in "ab"] == ["text of a", "text of b"]
    control = run("age", "--decrypt", "--identity", identity, max(folder.glob("control/*")))
    assert gzip.decompress(control).startswith(b"SQLite format 3")
