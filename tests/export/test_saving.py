import pytest

from notestore.errors import Corrupt, Exists, InvalidRequest, NotFound
from notestore.export.saving import save_export
from tests.support import Command, git


def held(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("name", ["notes", "notes.ZIP"])
def test_importing_an_export_gives_the_same_bytes(command, files, out, tmp_path, name):
    said = command("export", out / name).stdout
    assert said == f"Exported 10 notes and 3 attachments to {out / name}.\n"
    other = Command(tmp_path / "other")
    other("import", out / name)
    other("export", out / "again")
    assert held(out / "again") == files
    assert {each.name for each in out.iterdir()} == {name, "again"}


def test_the_command_takes_a_time_and_a_folder(api, clock, command, out):
    api.write("a/b", "first")
    api.write("c", "outside")
    then = clock.mark()
    api.write("a/b", "second", 1)
    saved = command.json("export", out / "new/parents", "--at", then, "--folder", "a")
    assert (saved["notes"], saved["size"], saved["asOf"]) == (1, 5, 2)
    assert held(out) == {"new/parents/a/b.md": b"first"}
    assert (out / "new/parents/a/b.md").stat().st_mtime // 1 == clock.now // 1000
    assert "never writes over" in command("export", out, status=1).stderr


def test_a_saved_bundle_is_one_that_git_accepts(access, files, out, repository):
    saved = save_export(access, out / "notes.bundle")
    assert "complete history" in git(repository, "bundle", "verify", out / "notes.bundle")
    assert saved.commit == git(repository, "rev-parse", "main").strip()


def test_an_empty_folder_is_filled_and_not_replaced(access, files, out):
    before, told = out.stat().st_ino, []
    save_export(access, out, lambda task, done, total: told.append((done, total)))
    assert (held(out), out.stat().st_ino) == (files, before)
    assert not list(out.glob(".*"))
    assert told[-1] == (sum(map(len, files.values())),) * 2


def test_nothing_that_is_there_is_written_over(access, files, out):
    (out / "full").mkdir()
    for name in ("file", "a.zip", "a.bundle", "full/.hidden"):
        (out / name).write_text("mine")
    for name in ("link", "link.zip"):
        (out / name).symlink_to("nowhere")
    before = held(out)
    for name in ("file", "a.zip", "a.bundle", "full", "link", "link.zip"):
        with pytest.raises(Exists):
            save_export(access, out / name)
    assert held(out) == before


@pytest.mark.parametrize(("name", "appearing"), [("a.zip", "a.zip"), ("new", "new"), (".", "a.md")])
def test_what_appears_during_an_export_is_not_written_over(access, files, out, name, appearing):
    with pytest.raises(Exists):
        save_export(access, out / name, lambda *_: (out / appearing).write_text("mine"))
    assert held(out) == {appearing: b"mine"}


@pytest.mark.parametrize("name", ["a.zip", "a.bundle", "new", "."])
def test_a_failure_midway_leaves_nothing(access, files, out, repository, name):
    (pack,) = repository.glob("objects/pack/pack-*.pack")
    with pack.open("r+b") as stream:
        stream.seek(1_000_000)
        stream.write(b"damage")
    with pytest.raises(Corrupt):
        save_export(access, out / name)
    assert list(out.iterdir()) == []


def test_a_destination_that_cannot_be_meant_is_refused(access, files, out, data):
    for destination in (out / "a.tar.gz", data / "workspaces/copy"):
        with pytest.raises(InvalidRequest):
            save_export(access, destination)
    with pytest.raises(NotFound):
        save_export(access, out / "new/parents", folder="mistyped")
    assert list(out.iterdir()) == []
