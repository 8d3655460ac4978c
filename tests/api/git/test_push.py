import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

from tests.api.git.clones import attempt, url_of
from tests.support import fsck, git, ok

LONG = "".join(f"line {number}\n" for number in range(30))


def entries(api):
    """Those of the newest change."""
    items = api.activity()
    return sorted((item["op"], item["path"]) for item in items if item["changeId"] == items[0]["changeId"])


def test_a_push_is_one_change_that_can_be_undone(api, clone, repository):
    ids = {
        path: api.write(path, f"{path}\n{LONG * (path == 'old')}")["id"] for path in ("kept", "old", "gone")
    }
    before = api.notes()
    author = api.with_key("laptop")
    mine = clone(by=author)
    mine.commit("edit and add", {"kept.md": "edited\n", "fresh.md": "draft\n"})
    pushed = mine.commit(
        "tidy", {"old.md": None, "to/new.md": before["old"], "gone.md": None, "fresh.md": "!"}
    )
    output = mine.push("-o", "run=evening")

    assert "1 added, 1 deleted, 1 moved, 1 updated" in output
    assert "git pull --rebase" in output
    assert entries(api) == [("add", "fresh"), ("delete", "gone"), ("move", "to/new"), ("update", "kept")]
    newest = api.activity()[0]
    assert (newest["reason"], newest["run"]) == ("edit and add; tidy", "evening")
    assert newest["actor"] == {"kind": "apiKey", "id": author.prefix, "name": "laptop"}
    assert newest["context"]["userAgent"].startswith("git/")
    assert api.read("to/new")["id"] == ids["old"]
    assert api.paths(deleted=True) == ["gone"]
    assert api.text("fresh") == "!"
    mine.pull()
    assert mine.git("rev-parse", "HEAD^2") == pushed

    api.rollback(changeId=re.search(r"change (\w+)", output)[1])
    assert api.notes() == before
    mine.pull()
    assert mine.files() == {f"{path}.md": text for path, text in before.items()}
    fsck(repository)


def test_a_note_keeps_its_id_when_renamed_and_then_rewritten(api, clone):
    note = api.write("a", LONG)["id"]
    mine = clone()
    mine.commit("rename", {"a.md": None, "b.md": LONG})
    mine.commit("rewrite, and use the name again", {"b.md": "all new\n", "a.md": "another\n"})
    mine.push()
    assert entries(api) == [("add", "a"), ("move", "b")]
    assert (api.read("b")["id"], api.text("b"), api.text("a")) == (note, "all new\n", "another\n")


def test_two_notes_can_trade_places(api, clone):
    first, second = api.write("a", "first\n")["id"], api.write("b", "second\n")["id"]
    mine = clone()
    for old, new in ("at", "ba", "tb"):
        mine.git("mv", f"{old}.md", f"{new}.md")
        mine.commit("swap")
    mine.push()
    assert (api.read("a")["id"], api.read("b")["id"]) == (second, first)


def test_a_note_that_is_deleted_and_replaced_by_a_move_gets_its_tombstone(api, clone):
    moved = api.write("a", "first\n")["id"]
    api.write("b", "second\n")
    mine = clone()
    mine.commit("delete", {"b.md": None})
    mine.commit("rename", {"a.md": None, "b.md": "first\n"})
    mine.push()
    assert entries(api) == [("delete", "b"), ("move", "b")]
    assert api.read("b")["id"] == moved


def test_a_note_that_becomes_an_attachment_is_deleted_and_added(api, clone):
    api.write("a", LONG)
    mine = clone()
    mine.commit("rename", {"a.md": None, "a.txt": LONG})
    mine.push()
    assert entries(api) == [("add", "a.txt"), ("delete", "a")]


def test_a_file_can_become_a_folder(api, clone, repository):
    api.write("a", "file")
    mine = clone()
    mine.commit("nest", {"a.md": None, "a.md/b.md": "inside"})
    mine.push()
    assert api.notes() == {"a.md/b": "inside"}
    fsck(repository)


def test_a_large_attachment_arrives_in_chunks_and_whole(api, clone):
    picture = random.Random(2).randbytes(2_000_000)
    mine = clone()
    mine.commit("picture", {"p.png": picture})
    mine.push()
    mine.pull()
    mine.commit("retouch", {"p.png": picture + b"!"})
    mine.push()
    assert api.get("/files/p.png").content == picture + b"!"


def test_text_is_kept_byte_for_byte_and_a_byte_order_mark_hides_no_field(api, clone):
    text = "\ufeff---\r\nstatus: open\r\n---\r\na\0b"
    mine = clone()
    mine.commit("from Windows", {"a.md": text})
    mine.push()
    assert (api.text("a"), api.read("a")["fields"]) == (text, {"status": "open"})


def test_decomposed_names_are_the_composed_notes(api, clone):
    note = api.write("caf\u00e9/a", "one")["id"]
    mine = clone()
    mine.commit("respell", {"caf\u00e9/a.md": None, "cafe\u0301/a.md": "two", "e\u0301.md": "new"})
    assert "composed (NFC) spelling" in mine.push()
    assert entries(api) == [("add", "\u00e9"), ("update", "caf\u00e9/a")]
    assert api.read("caf\u00e9/a")["id"] == note
    mine.pull()
    assert mine.files() == {"caf\u00e9/a.md": "two", "\u00e9.md": "new"}


def test_names_from_a_real_disk_are_kept_and_listed(api, clone):
    api.write("Plans/q1", "one")
    mine = clone()
    mine.commit("odd names", {"why?.md": "because", "plans/q2.md": "two"})
    output = mine.push()
    assert "why?.md: kept, but Windows cannot check it out" in output
    assert "plans: kept, but another name differs only by case" in output
    assert api.write("why?", "still editable", base=1)["revision"] == 2


def test_a_push_that_changes_no_note_makes_no_entry_and_the_pull_still_fast_forwards(api, clone):
    api.write("a", "text")
    mine = clone()
    mine.commit("try", {"b.md": "b"})
    (mine.path / "a.md").chmod(0o755)
    pushed = mine.commit("never mind", {"b.md": None, ".gitignore": None})
    output = mine.push()
    assert "No note changed" in output
    assert "a.md: stored without its executable bit" in output
    assert ".gitignore: kept as it was" in output
    assert len(api.activity()) == 1
    mine.pull()
    assert mine.git("rev-parse", "HEAD^2") == pushed
    assert mine.git("diff", "HEAD^1", "HEAD") == ""
    assert api.write("a", "later", base=1)["revision"] == 2


def test_the_ignore_file_keeps_an_editors_folder_out(api, clone):
    mine = clone()
    (mine.path / ".obsidian").mkdir()
    (mine.path / ".obsidian/app.json").write_text("{}")
    (mine.path / "a.md").write_text("text")
    mine.git("add", "-A")
    mine.git("commit", "-m", "vault")
    mine.push()
    assert entries(api) == [("add", "a")]


def test_a_merging_pull_credits_the_pusher_with_their_own_work_alone(api, clone):
    mine = clone()
    mine.commit("mine", {"mine.md": "mine"})
    api.write("theirs", "theirs")
    mine.git("pull", "--no-rebase", "--no-edit")
    mine.push()
    assert entries(api) == [("add", "mine")]
    assert api.activity()[0]["reason"] == "mine"
    mine.pull()


def test_a_shallow_clone_can_push_and_pull(api, clone, repository):
    api.write("a", LONG)
    api.write("b", "b")
    mine = clone("--depth=1")
    for text in ("one\n", "two\n"):
        mine.commit("append", {"a.md": LONG + text})
        mine.push()
        mine.pull()
    assert api.text("a") == LONG + "two\n"
    fsck(repository)


def test_subjects_stay_text_and_fit_the_limit(api, clone):
    mine = clone()
    mine.commit("", {"a.md": "a"})
    mine.push()
    assert api.activity()[0]["reason"] == "git push"
    mine.pull()
    mine.commit("--- \x1b[2Jx\nLabel: admin " + "y" * 400, {"b.md": "b"})
    mine.push()
    assert api.activity()[0]["reason"] == ("---  [2Jx Label: admin " + "y" * 400)[:299] + "…"


def test_trailers_and_our_own_folder_are_never_believed(api, clone, repository):
    api.write("a", "a")
    mine = clone(by=api.with_key("guest"))
    forged = mine.git("log", "-1", "--format=%B").replace("Reason: test", "Reason: forged")
    mine.commit(forged, {"b.md": "b", ".notestore/format": "99\n", ".notestore/tombstones/x.json": "{}"})
    assert ".notestore: kept as it was" in mine.push()
    assert entries(api) == [("add", "b")]
    assert api.activity()[0]["actor"]["name"] == "guest"
    assert git(repository, "ls-tree", "-r", "--name-only", "main", ".notestore") == ".notestore/format\n"
    assert git(repository, "show", "main:.notestore/format") == "1\n"


def test_a_clone_that_is_ahead_of_a_recovered_server_pushes_its_notes_back(api, clone, repository):
    api.write("old", "old")
    api.write("gone", "gone")
    backed_up = (repository / "refs/heads/main").read_bytes()
    packs = set((repository / "objects/pack").iterdir())
    api.write("old", "newer", base=1)
    api.write("new", "new")
    api.remove("gone", 1)
    ok(api.post("/corrections", {"path": "old", "text": "wrong", "reason": "test"}))
    mine = clone()
    (repository / "refs/heads/main").write_bytes(backed_up)
    for pack in set((repository / "objects/pack").iterdir()) - packs:
        pack.unlink()
    assert api.notes() == {"gone": "gone", "old": "old"}
    mine.push()
    assert api.notes() == {"new": "new", "old": "newer"}
    mine.pull()
    fsck(repository)


def test_a_write_elsewhere_during_a_push_is_kept_beside_it(api, clone):
    mine = clone()
    mine.commit("mine", {"mine.md": "mine"})
    mine.in_the_next_push(api, "PUT", "/notes/theirs", b'{"content": "theirs", "reason": "race"}')
    mine.push()
    mine.pull()
    assert mine.files() == {"mine.md": "mine", "theirs.md": "theirs"}


def test_a_write_to_the_same_note_during_a_push_is_merged_with_it(api, clone):
    api.write("a", LONG)
    mine = clone()
    mine.commit("mine", {"a.md": "mine\n" + LONG})
    mine.in_the_next_push(
        api, "PATCH", "/notes/a", json.dumps({"append": "theirs\n", "reason": "race"}).encode()
    )
    assert "a.md: merged with later edits" in mine.push()
    assert api.text("a") == "mine\n" + LONG + "theirs\n"


def test_a_folder_that_arrives_during_a_push_is_in_the_way_of_a_pushed_file(api, clone, repository):
    mine = clone()
    mine.commit("mine", {"a": "mine"})
    mine.in_the_next_push(api, "PUT", "/notes/a/b", b'{"content": "theirs", "reason": "race"}')
    assert "The folder a is in the way" in mine.refused()
    fsck(repository)


def test_pushes_and_writes_at_once_lose_nothing(api, clone, repository):
    def push(number, mine):
        mine.commit("mine", {f"pushed{number}.md": "pushed"})
        while (tried := attempt(mine.path, "push"))[0]:
            assert "[rejected]" in tried[1]
            mine.git("pull", "--rebase")

    with ThreadPoolExecutor(4) as pool:
        work = [pool.submit(push, *each) for each in enumerate([clone() for _ in range(3)])]
        work += [pool.submit(api.write, f"written{number}", "written") for number in range(20)]
    for each in work:
        each.result()
    assert len(api.paths()) == len(api.activity()) == 23
    fsck(repository)


def test_every_reply_is_the_same_after_the_index_is_rebuilt(api, clone, shared_store):
    mine = clone()
    for files in ({"a.md": "a"}, {}, {"a.md": None, "b.md": "a"}):
        mine.commit("work", files)
        mine.push()
        mine.pull()
    before = api.activity()
    for file in (shared_store.data / "index").glob(f"{api.workspace}.sqlite*"):
        file.unlink()
    api.write("c", "c")
    assert api.activity()[1:] == before


def test_an_existing_repository_can_be_joined_to_a_workspace(api, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    git(vault, "init", "--initial-branch=main")
    (vault / "a.md").write_text("a")
    git(vault, "add", "-A")
    git(vault, "commit", "-m", "start")
    joining = ("pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories")
    assert [attempt(vault, *command, url_of(api), "main")[0] for command in (joining, ["push"])] == [0, 0]
    assert api.notes() == {"a": "a"}


def test_a_move_out_of_a_read_only_path_names_the_rule_that_it_lifts(api, clone):
    api.write("policies/safety", LONG)
    ok(api.patch("/settings", {"readOnlyPaths": ["policies"]}))
    mine = clone()
    mine.commit("rename", {"policies/safety.md": None, "rules/safety.md": LONG})
    assert "policies: its read-only rule does not follow the move" in mine.push()
