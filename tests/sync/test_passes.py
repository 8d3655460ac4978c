import random
import re
import shutil
import subprocess
import unicodedata

import pytest

from notestore.errors import Exists, InvalidRequest, NotFound
from notestore.jobs.maintenance import maintain
from notestore.library.local import LocalClient
from notestore.library.notes import Notes
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store
from notestore.sync import reading
from tests.support import holders, ok
from tests.sync.folders import Folder, did_nothing

pytestmark = pytest.mark.usefixtures("hasty")

TEXT = "# Plan\n\nFirst we pack the tent.\n\nThen we drive north.\n\nAt last we sleep.\n"


@pytest.fixture
def synced(vault):
    vault.write("plan.md", TEXT)
    vault.write("other.md", "Another note.\n")
    vault.sync()
    return vault


def the_copy(folder, extension="md"):
    (name,) = (name for name in folder.files() if "conflict" in name)
    assert re.fullmatch(rf".* \(conflict, master, \d{{4}}-\d\d-\d\d\)\.{extension}", name)
    return name


@pytest.mark.parametrize("remote", [False, True])
def test_notes_and_attachments_reach_a_second_folder_byte_for_byte(folders, api, remote):
    one, two = folders("one", remote=remote), folders("two", remote=remote)
    contents = {
        "a/windows.md": b"\xef\xbb\xbfOne\r\nTwo",
        "a/b/100% #1.md": "日本語\n".encode(),
        "twice.md.md": b"text",
        "empty.md": b"",
        "small.png": bytes(range(256)),
        "film.bin": random.Random(1).randbytes(2_500_000),
    }
    for name, content in contents.items():
        one.write(name, content)
    one.write(".obsidian/app.json", "{}")
    assert one.sync().sent.added == two.sync().received.added == 6
    assert {name: (two / name).read_bytes() for name in two.files()} == contents
    assert api.text("a/windows") == "\ufeffOne\r\nTwo"
    two.write("film.bin", contents["film.bin"][::-1])
    two.sync()
    one.sync()
    assert (one / "film.bin").read_bytes() == contents["film.bin"][::-1]
    assert did_nothing(one.sync())


def test_a_pass_is_one_change_that_its_run_undoes(synced, api):
    before = synced.files()
    synced.write("plan.md", "New\n")
    synced.write("added.md", "Fresh\n")
    (synced / "other.md").unlink()
    report = synced.sync()
    assert len({entry["changeId"] for entry in api.activity(run=report.run)}) == 1
    assert api.notes() == {"added": "Fresh\n", "plan": "New\n"}
    api.rollback(run=report.run)
    synced.sync()
    assert synced.files() == before


@pytest.mark.settings(max_batch_operations=3)
def test_a_large_pass_keeps_to_the_limits_in_one_run(vault, api):
    for number in range(7):
        vault.write(f"{number}.md", f"note {number}")
    entries = api.activity(run=vault.sync().run)
    assert (len(entries), len({entry["changeId"] for entry in entries})) == (7, 3)


@pytest.mark.parametrize("text", [TEXT, TEXT + "And wake.\n"])
def test_a_rename_is_a_move_and_relinks_nothing(synced, api, text):
    api.write("index", "See [[plan]].\n")
    note = api.read("plan")["id"]
    synced.move("plan.md", "trips/north.md")
    synced.write("trips/north.md", text)
    assert synced.sync().sent.moved == 1
    assert (api.read("trips/north")["id"], api.text("trips/north")) == (note, text)
    assert api.text("index") == "See [[plan]].\n"


def test_an_unrelated_new_file_is_not_a_move(synced, api):
    (synced / "plan.md").unlink()
    synced.write("recipe.md", "Boil the pasta.\n")
    report = synced.sync()
    assert (report.sent.added, report.sent.deleted, report.sent.moved) == (1, 1, 0)


def test_a_folder_can_change_its_case(vault, api):
    vault.write("Docs/a.md", "one")
    vault.write("Docs/b.md", "two")
    vault.sync()
    vault.move("Docs", "docs")
    assert vault.sync().sent.moved == 2
    assert api.paths() == ["docs/a", "docs/b"]


def test_files_follow_the_workspace(synced, api):
    (synced / "plan.md").chmod(0o640)
    api.write("plan", "New\n", 1)
    api.move("other", "deep/down/other", 1)
    synced.sync()
    assert synced.files() == {"plan.md": "New\n", "deep/down/other.md": "Another note.\n"}
    assert (synced / "plan.md").stat().st_mode & 0o777 == 0o640
    api.remove("deep/down/other", 2)
    assert synced.sync().run is None
    assert not (synced / "deep").exists()


def test_notes_that_swap_names_keep_an_edit_with_its_note(synced, api):
    for path, to in (("plan", "spare"), ("other", "plan"), ("spare", "other")):
        api.move(path, to, api.read(path)["revision"])
    synced.write("plan.md", TEXT + "More.\n")
    synced.sync()
    assert synced.files() == {"other.md": TEXT + "More.\n", "plan.md": "Another note.\n"}
    assert api.text("other") == TEXT + "More.\n"


def test_edits_on_both_sides_merge_also_across_a_move(synced, api):
    api.write("plan", TEXT.replace("tent", "stove"), 1)
    api.move("plan", "trip", 2)
    synced.write("plan.md", TEXT.replace("sleep", "eat"))
    assert synced.sync().merged == ["trip.md"]
    assert (
        api.text("trip") == synced.files()["trip.md"] == TEXT.replace("tent", "stove").replace("sleep", "eat")
    )


def test_a_conflict_keeps_both_texts_whole(synced, api):
    api.write("plan", theirs := TEXT.replace("tent", "stove"), 1)
    synced.write("plan.md", ours := TEXT.replace("tent", "kayak"))
    (conflict,) = synced.sync().conflicts
    assert conflict.copy_path == the_copy(synced)
    assert (synced.files()["plan.md"], synced.files()[conflict.copy_path]) == (theirs, ours)
    assert {f"{path}.md": text for path, text in api.notes().items()} == synced.files()


def test_an_attachment_changed_on_both_sides_is_kept_twice(vault, api):
    vault.write("a.png", "first")
    vault.sync()
    ok(api.put("/files/a.png", content=b"theirs", baseRevision=1, reason="test"))
    vault.write("a.png", "ours")
    vault.sync()
    assert vault.files() == {"a.png": "theirs", the_copy(vault, "png"): "ours"}


def test_an_edit_wins_over_a_deletion_either_way(synced, api):
    note = api.remove("plan", 1)["id"]
    synced.write("plan.md", "Edited here.\n")
    api.write("other", "Edited there.\n", 1)
    (synced / "other.md").unlink()
    synced.sync()
    assert synced.files() == {"plan.md": "Edited here.\n", "other.md": "Edited there.\n"}
    assert (api.read("plan")["id"], api.text("plan")) == (note, "Edited here.\n")


def test_a_first_pass_overwrites_nothing(vault, api):
    for path, theirs, ours in (
        ("same", "a\n", "a\n"),
        ("crlf", "a\n", "\ufeffa\r\n"),
        ("plan", "a\n", "b\n"),
    ):
        api.write(path, theirs)
        vault.write(f"{path}.md", ours)
    vault.sync()
    assert vault.files() == {
        "same.md": "a\n",
        "crlf.md": "\ufeffa\r\n",
        "plan.md": "a\n",
        the_copy(vault): "b\n",
    }


def test_an_emptied_folder_deletes_nothing_even_after_a_note_arrives(synced, api):
    for name in synced.files():
        (synced / name).unlink()
    api.write("news", "text")
    for _ in range(2):
        (problem,) = synced.attempt().problems
        assert "--force" in problem.hint
        assert api.paths() == ["news", "other", "plan"]
    assert synced.sync(force=True).sent.deleted == 2


def test_a_drive_that_is_not_mounted_deletes_nothing(synced, api, tmp_path):
    with synced.opened() as opened:
        opened.sync()
        synced.root.rename(tmp_path / "away")
        with pytest.raises(NotFound, match="Nothing was deleted"):
            opened.sync()
        assert not synced.root.exists()
        (tmp_path / "away").rename(synced.root)
        assert did_nothing(opened.sync())
    shutil.rmtree(synced.root)
    assert synced.sync().received.added == 2


@pytest.mark.parametrize(("gone", "deleted"), [(20, 20), (21, 0)])
def test_over_twenty_missing_files_delete_nothing_but_a_renamed_folder_moves(vault, api, gone, deleted):
    for number in range(30):
        vault.write(f"old/{number}.md", f"note {number}")
    vault.sync()
    vault.move("old", "new")
    assert vault.sync().sent.moved == 30
    for number in range(gone):
        (vault / f"new/{number}.md").unlink()
    report = vault.attempt()
    assert (report.sent.deleted, len(api.paths()), bool(report.problems)) == (
        deleted,
        30 - deleted,
        not deleted,
    )


def test_a_link_is_neither_followed_nor_taken_for_a_deletion(vault, api, tmp_path):
    vault.write("sub/a.md", "one")
    vault.write("b.md", "two")
    vault.sync()
    (vault / "sub").rename(tmp_path / "outside")
    (vault / "sub").symlink_to(tmp_path / "outside")
    api.write("sub/new", "three")
    report = vault.attempt(force=True)
    assert (report.left_out, [problem.path for problem in report.problems]) == (["sub"], ["sub/new.md"])
    assert api.paths() == ["b", "sub/a", "sub/new"]
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["a.md"]


def test_a_folder_of_another_workspace_or_another_part_is_refused(synced, folders, store):
    before = synced.files()
    with pytest.raises(InvalidRequest, match="belongs to the workspace default"):
        folders("vault", create_workspace(store, workspace="other").key).attempt(force=True)
    with pytest.raises(InvalidRequest, match="synced with the whole workspace"):
        folders("vault", folder="work").attempt(force=True)
    assert did_nothing(synced.sync())
    store.delete_workspace(store.workspaces.named("default"))
    with pytest.raises(InvalidRequest, match="another workspace called default"):
        folders("vault", create_workspace(store, workspace="default").key).attempt(force=True)
    assert synced.files() == before


@pytest.mark.parametrize("how", ["recover", "copy"])
def test_after_a_recovery_nothing_is_deleted_or_overwritten(synced, api, key, command, data, tmp_path, how):
    again = tmp_path / "again"
    if how == "recover":
        command("backup", tmp_path / "backup")
    else:
        subprocess.run(["cp", "-a", data, again], check=True)
    synced.write("plan.md", "After the backup.\n")
    synced.write("later.md", "Only here.\n")
    (synced / "other.md").unlink()
    synced.sync()
    if how == "recover":
        command("recover", tmp_path / "backup", "--data", again)
    with Store(Settings(data=again)) as recovered:
        notes = Notes(LocalClient(recovered.access("default")))
        for number in range(5):
            notes.write(f"new/{number}", "text", reason="test")
        assert Folder(synced.root, LocalClient(recovered.authenticate(key))).sync(force=True).first_pass
        assert {
            f"{each.path}.md": notes.read(each.path).content for each in notes.iter_list()
        } == synced.files()
    kept = {name: text for name, text in synced.files().items() if not name.startswith("new/")}
    assert kept == {
        "plan.md": TEXT,
        the_copy(synced): "After the backup.\n",
        "later.md": "Only here.\n",
        "other.md": "Another note.\n",
    }


@pytest.mark.parametrize("name", ["keys.md", "renamed.md"])
@pytest.mark.parametrize("what", ["text", "note"])
def test_an_edit_of_a_redacted_text_is_set_aside_and_not_sent(synced, api, data, what, name):
    synced.write("keys.md", secret := TEXT + "token: hunter2-secret\n")
    synced.sync()
    synced.move("keys.md", name)
    synced.write(name, "My edit.\n" + secret)
    chosen = {"text": "hunter2-secret"} if what == "text" else {"noteId": api.read("keys")["id"]}
    ok(api.post("/redact", chosen | {"reason": "leak"}))
    for _ in range(2):
        (problem,) = synced.attempt().problems
        assert (synced / problem.path).read_text() == "My edit.\n" + secret
    assert holders(data, "hunter2") == []
    assert holders(synced.root, "hunter2") == [synced / problem.path]


def test_a_redaction_leaves_no_copy_of_an_untouched_file(synced, api):
    api.write("plan", "token: hunter2-secret\n", 1)
    synced.sync()
    api.write("plan", "token: hunter2-secret\nmore\n", 2)
    synced.sync()
    ok(api.post("/redact", {"text": "hunter2-secret", "reason": "leak"}))
    synced.sync()
    assert holders(synced.root, "hunter2") == []


def test_a_first_pass_does_not_send_a_redacted_text_back(vault, api, data):
    api.write("keys", "token: hunter2-secret\n")
    vault.write("keys.md", "token: hunter2-secret\n")
    ok(api.post("/redact", {"text": "hunter2-secret", "reason": "leak"}))
    assert len(vault.attempt().problems) == 1
    assert holders(data, "hunter2") == []


def test_a_folder_catches_up_after_retention_has_removed_its_bases(synced, api, store, clock):
    ok(api.patch("/settings", {"retentionDays": 1}))
    api.write("plan", "Second\n", 1)
    api.write("plan", "Third\n", 2)
    api.remove("other", 1)
    for _ in range(4):
        clock.advance(days=1)
        maintain(store, store.workspaces.named("default"))
    assert api.history("plan")["thinned"]
    synced.write("plan.md", "Mine\n")
    synced.sync()
    assert synced.files() == {"plan.md": "Third\n", the_copy(synced): "Mine\n"}


def test_a_decomposed_name_is_the_same_note_and_the_same_folder(vault, api):
    folder, name = (unicodedata.normalize("NFD", each) for each in ("été", "été/café.md"))
    vault.write(name, "one")
    vault.sync()
    api.write("été/café", "two", 1)
    api.write("été/new", "three")
    vault.sync()
    assert vault.files() == {name: "two", f"{folder}/new.md": "three"}
    assert did_nothing(vault.sync())
    vault.write("été/café.md", "its composed twin")
    assert [problem.path for problem in vault.attempt().problems] == [folder]


@pytest.mark.settings(max_note_bytes=100, max_attachment_bytes=100)
def test_a_refused_file_stays_and_is_named_while_the_rest_goes_on(folders, api):
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))
    api.write("rules", "Be kind.\n")
    api.write("latin", "plain\n")
    vault = folders("vault", api.with_key("laptop").key, remote=True)
    vault.sync()
    api.write("latin", "changed\n", 1)
    causes = {
        "latin.md": (b"ok\ncaf\xe9", "not UTF-8 text, in line 2"),
        "long.md": (b"x" * 101, "100 bytes"),
        "long.bin": (b"x" * 101, "100 bytes"),
        "rules.md": (b"Be mean.\n", "read-only"),
        "why?.md": (b"text", "Windows"),
    }
    for name, (content, _) in causes.items():
        vault.write(name, content)
    vault.write("good.md", "fine")
    vault.write("bad\udcff.md", "text")
    problems = {problem.path: problem.cause for problem in vault.attempt().problems}
    assert problems.pop("bad\\xff.md") == "Its name is not UTF-8."
    assert problems.keys() == causes.keys()
    for name, (content, cause) in causes.items():
        assert cause in problems[name]
        assert (vault / name).read_bytes() == content
    assert api.notes() == {"good": "fine", "latin": "changed\n", "rules": "Be kind.\n"}


def test_a_key_that_only_reads_still_receives(folders, api):
    vault = folders("vault", api.with_key("reader", role="read").key, remote=True)
    vault.write("mine.md", "text")
    api.write("theirs", "text")
    report = vault.attempt()
    assert (report.received.added, [problem.path for problem in report.problems]) == (1, ["mine.md"])


@pytest.mark.parametrize("by", ["key", "option"])
def test_one_folder_of_the_workspace_syncs_alone(folders, api, by):
    api.write("work/a", "one")
    api.write("home/b", "two")
    limited = api.with_key("limited", folder="work").key
    vault = folders("vault", limited) if by == "key" else folders("vault", folder="work")
    vault.write("c.md", "three")
    vault.sync()
    api.move("work/a", "home/a", 1)
    api.move("home/b", "work/b", 1)
    vault.sync()
    assert vault.files() == {"b.md": "two", "c.md": "three"}
    assert api.paths() == ["home/a", "work/b", "work/c"]


def test_a_second_copy_on_the_same_folder_is_refused(vault):
    with vault.opened(), pytest.raises(Exists, match="Another notestore sync"):
        vault.opened()


def test_a_folder_that_holds_the_data_folder_is_refused(vault, tmp_path):
    with pytest.raises(InvalidRequest, match="inside the other"):
        Folder(tmp_path, vault.client).opened()


@pytest.mark.parametrize(
    "renames",
    [
        {"a": "b", "b": "a"},
        {"a": "b", "b": "c", "c": "a"},
        {"a": "b", "b": "c", "c": "d"},
        {"a": "archive/a"},
    ],
    ids=["swap", "ring", "shift", "archive"],
)
@pytest.mark.parametrize("appended", ["", "\nAn agent's line.\n"])
def test_a_note_whose_name_another_file_takes_keeps_its_id_and_an_agents_edit(
    folders, vault, api, renames, appended
):
    texts = {name: f"# About {name}\n\nThe same words.\n" for name in "abc"}
    for name, text in texts.items():
        vault.write(f"{name}.md", text)
    vault.sync()
    (second := folders("second")).sync()
    ids = {name: api.read(name)["id"] for name in texts}
    for name in renames:
        vault.move(f"{name}.md", f".{name}")
    for name, to in renames.items():
        vault.move(f".{name}", f"{to}.md")
    if fresh := {} if "a" in renames.values() else {"a": "A new start.\n"}:
        vault.write("a.md", fresh["a"])
    if appended:
        api.write("a", texts["a"] + appended, 1)
        texts["a"] += appended
    report = vault.sync()
    assert api.notes() == {renames.get(name, name): text for name, text in texts.items()} | fresh
    assert {name: api.read(renames.get(name, name))["id"] for name in texts} == ids
    second.sync()
    assert second.files() == vault.files() == {f"{path}.md": text for path, text in api.notes().items()}
    api.rollback(run=report.run)
    vault.sync()
    assert vault.files() == {f"{name}.md": text for name, text in texts.items()}


def test_a_copy_that_was_made_before_an_edit_is_a_new_note(synced, api):
    note = api.read("plan")["id"]
    synced.write("copy.md", TEXT)
    synced.write("plan.md", "Quite another text.\n")
    assert synced.sync().sent.moved == 0
    assert api.read("plan")["id"] == note


def test_a_note_that_moves_to_the_name_of_a_missing_file_is_not_taken_for_it(synced, api, monkeypatch):
    monkeypatch.setattr(reading, "_MISSING_SECONDS", 0.3)
    (synced / "plan.md").unlink()
    api.move("plan", "trip", 1)
    api.move("other", "plan", 1)
    assert synced.sync().run is None
    assert synced.files() == {"trip.md": TEXT, "plan.md": "Another note.\n"}


@pytest.mark.parametrize("name", ["keys.md", "copy.md"])
@pytest.mark.parametrize("what", ["text", "note"])
@pytest.mark.parametrize("folder", [None, "work"])
def test_an_editor_that_still_has_a_redacted_text_does_not_put_it_back(
    folders, api, data, folder, what, name
):
    vault = folders("vault", api.with_key("laptop", folder=folder).key, folder="work")
    vault.write("other.md", "Another note.\n")
    vault.write("keys.md", secret := "token: hunter2-secret\n")
    vault.sync()
    chosen = {"text": "hunter2-secret"} if what == "text" else {"noteId": api.read("work/keys")["id"]}
    ok(api.post("/redact", chosen | {"reason": "leak"}))
    vault.sync()
    vault.write(name, secret)
    (problem,) = vault.attempt().problems
    assert (problem.path, "redacted" in problem.cause) == (name, True)
    assert (vault.files()[name], holders(data, "hunter2")) == (secret, [])
    vault.write(name, "token: elsewhere\n")
    assert vault.sync().run


def test_a_rename_does_not_take_a_note_from_under_its_read_only_rule(synced, api):
    ok(api.patch("/settings", {"readOnlyPaths": ["plan"]}))
    synced.move("plan.md", "trip.md")
    (problem,) = synced.attempt().problems
    assert ("read-only rule for plan" in problem.cause, api.paths()) == (True, ["other", "plan"])
    ok(api.patch("/settings", {"readOnlyPaths": ["plan", "trip"]}))
    assert synced.sync().sent.moved == 1


@pytest.mark.parametrize("remote", [False, True])
def test_a_large_attachment_does_not_bring_redacted_content_back(folders, api, data, remote):
    vault = folders("vault", remote=remote)
    vault.write("whole.bin", whole := b"scan of a passport" * 70_000)
    vault.write("edited.txt", padding := "." * 1_100_000)
    vault.sync()
    (gone,) = (each["noteId"] for each in api.activity() if each["path"] == "whole.bin")
    ok(api.post("/redact", {"noteId": gone, "reason": "leak"}))
    ok(api.post("/redact", {"text": "the-leaked-token", "reason": "leak"}))
    vault.sync()
    files = {
        "across two pieces.txt": "." * (2**20 - 5) + "the-leaked-token" + padding,
        "again.bin": whole,
        "edited.txt": padding + "the-leaked-token",
        "the-leaked-token.txt": padding,
    }
    for name, content in (files | {"clean.txt": padding + "!"}).items():
        vault.write(name, content)
    report = vault.attempt()
    assert [each.path for each in report.problems if "redacted" in each.cause] == [*files]
    assert (report.sent.added, holders(data, "the-leaked-token"), holders(data, "passport")) == (1, [], [])


def test_a_large_attachment_that_was_given_a_redacted_text_on_purpose_can_be_edited(vault, api):
    ok(api.post("/redact", {"text": "the-leaked-token", "reason": "leak"}))
    content = b"the-leaked-token" + bytes(1_100_000)
    ok(api.put("/files/big.txt", content=content, reason="on purpose"))
    vault.sync()
    vault.write("big.txt", content + b"more")
    assert vault.sync().sent.updated == 1
