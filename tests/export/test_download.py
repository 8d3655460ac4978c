import io
import subprocess
import zipfile
from contextlib import closing

from notestore.export.archive import Archive
from notestore.export.contents import Export
from notestore.git.packing import repack
from tests.support import fsck, git, ok, refused


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def exported(api, **query):
    response = api.get("/export", **query)
    assert response.status_code == 200, response.text
    return unzipped(response.content)


def cloned(api, place, **query):
    response = api.get("/export", format="bundle", **query)
    assert response.status_code == 200, response.text
    (place / "notes.bundle").write_bytes(response.content)
    git(place, "clone", "--quiet", "notes.bundle", "clone")
    fsck(place / "clone")
    return place / "clone"


def test_a_zip_holds_every_note_and_attachment_and_nothing_of_ours(api, files, data):
    response = api.get("/export", format="zip")
    assert unzipped(response.content) == files
    assert response.headers["content-type"] == "application/zip"
    assert 'filename="default-2026-01-01.zip"' in response.headers["content-disposition"]
    assert int(response.headers["export-as-of"]) == ok(api.get("/notes"))["asOf"]
    assert api.request("HEAD", "/export").content == b""
    assert not list(data.glob("scratch/*"))


def test_the_unzip_program_agrees_and_dates_each_file_by_its_revision(api, clock, tmp_path):
    api.write("old", "first")
    clock.advance(days=10)
    api.write("folder/new", "second " * 1000)
    (tmp_path / "a.zip").write_bytes(api.get("/export").content)
    subprocess.run(["unzip", "-q", "a.zip", "-d", "out"], cwd=tmp_path, check=True)
    old, new = tmp_path / "out/old.md", tmp_path / "out/folder/new.md"
    assert (old.read_text(), new.read_text()) == ("first", "second " * 1000)
    assert (old.stat().st_mtime, new.stat().st_mtime) == (clock.now // 1000 - 864000, clock.now // 1000)


def test_at_gives_the_workspace_as_it_was(api, clock):
    before = clock.mark()
    for name in ("edited", "moved", "deleted"):
        api.write(name, name)
    then = clock.mark()
    api.write("edited", "later", 1)
    api.move("moved", "elsewhere", 1)
    api.remove("deleted", 1)
    api.write("added", "later")
    assert exported(api, at=then) == {"edited.md": b"edited", "moved.md": b"moved", "deleted.md": b"deleted"}
    assert exported(api, at=before) == {}
    assert exported(api, at="9999-01-01") == exported(api)


def test_a_folder_and_a_folder_key_get_only_that_folder(api, files):
    inside = {name: content for name, content in files.items() if name.startswith("a/")}
    limited = api.with_key("limited", role="read", folder="a")
    assert exported(api, folder="a/") == exported(limited) == inside
    refused(limited.get("/export", folder="other"), 403, "forbidden")
    refused(limited.get("/export", format="bundle"), 403, "forbidden")


def test_a_folder_key_gets_nothing_from_before_a_note_moved_in(api, clock):
    api.write("private/a", "secret")
    then = clock.mark()
    api.move("private/a", "own/a", 1)
    assert exported(api.with_key("limited", folder="own"), at=then) == {}


def test_what_cannot_be_exported_is_refused(api, data):
    api.write("a/b", "text")
    for query in ({"format": "tar"}, {"format": "bundle", "folder": "a"}, {"at": "noon"}, {"to": "x"}):
        refused(api.get("/export", **query), 400, "invalid_request")
    refused(api.get("/export", folder="../a"), 400, "invalid_path")
    refused(api.get("/export", folder="mistyped"), 404, "not_found")
    refused(api.get("/export", format="bundle", at="2001-01-01"), 404, "not_found")
    assert not list(data.glob("scratch/*"))


def test_writes_and_packing_during_an_export_do_not_reach_it(api, access, files, repository):
    with closing(Archive(access, Export())) as archive:
        api.write("a", "later", 1)
        first = next(archive)
        api.write("new", "later")
        ok(api.delete("/files/a/none", baseRevision=1, reason="test"))
        repack(repository)
        assert unzipped(first + b"".join(archive)) == files


def test_git_clones_the_whole_history_from_a_bundle(api, files, repository, tmp_path):
    clone = cloned(api, tmp_path)
    assert git(clone, "rev-parse", "main") == git(repository, "rev-parse", "main")
    assert {name: (clone / name).read_bytes() for name in files} == files


def test_a_bundle_at_a_time_ends_there(api, clock, tmp_path):
    api.write("a", "first", reason="wanted")
    then = clock.mark()
    api.write("a", "second", 1)
    clone = cloned(api, tmp_path, at=then)
    assert (clone / "a.md").read_text() == "first"
    assert git(clone, "log", "-1", "--format=%s") == "add a: wanted\n"
