import hashlib
import random
from itertools import pairwise

import pytest

from notestore.operations.workspaces import set_workspace
from tests.api.git.clones import attempt, pack_of, post, push_by_hand
from tests.support import Api, git, ok

BLOB, TREE, COMMIT, ID_DELTA = 3, 2, 1, 7


def oid_of(kind, data):
    return hashlib.sha1(b"%s %d\0%s" % (kind, len(data), data))


def number(value):
    return bytes([value & 0x7F | 0x80]) + number(value >> 7) if value > 0x7F else bytes([value])


def commit_of(tree, parent, author=b"t <t@example.com> 1 +0000"):
    return b"tree %s\nparent %s\nauthor %s\ncommitter %s\n\nx\n" % (
        *(oid_of(b"tree", tree).hexdigest().encode(), parent.encode(), author, author),
    )


def push_tree(api, tip, trees, **commit):
    """The last of the trees is the root. Their files are all empty."""
    made = commit_of(trees[-1], tip, **commit)
    pack = pack_of((BLOB, b"", b""), *((TREE, b"", tree) for tree in trees), (COMMIT, b"", made))
    return push_by_hand(api, tip, oid_of(b"commit", made).hexdigest(), pack)


def file_row(name):
    return b"100644 %s\0%s" % (name, oid_of(b"blob", b"").digest())


@pytest.fixture
def tip(repository):
    return git(repository, "rev-parse", "main").strip()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({".obsidian/app.json": "{}"}, ".obsidian: The name starts with a dot"),
        ({"a/.env": "KEY=1"}, "a/.env: The name starts with a dot"),
        ({"\u200c.x.md": "x"}, "starts with a dot"),
        ({".gitignore": "*.tmp\n"}, ".gitignore: This file is the workspace's own. Put your patterns in"),
        ({"it's $(x) *.md": "café".encode("cp1252")}, "it's $(x) *.md: It is not UTF-8, at byte 3"),
        ({"wide.md": "text".encode("utf-16")}, "wide.md: It is not UTF-8, at byte 0. Save it as UTF-8."),
        ({"caf\u00e9.md": "one", "cafe\u0301.md": "two"}, "the same after Unicode normalisation"),
        ({"\u00e9/a.md": "one", "e\u0301/b.md": "two"}, "the same after Unicode normalisation"),
        ({"a\\b.md": "x"}, "a\\b.md: The path holds the character"),
        ({"caf\udce9.md": "x"}, "caf\\xe9.md: The name is not UTF-8"),
        ({"\x1b[2J\n.md": "x"}, "\\x1b[2J\\n.md: The path holds the character"),
        ({"d/" * 32 + "a.md": "x"}, "over 32 levels deep"),
        ({"long.md": "x" * 50_001}, "long.md: The note is 50,001 bytes; the limit is 50,000"),
        ({"big.bin": bytes(3_000_001)}, "big.bin: The attachment is 3,000,001 bytes"),
    ],
)
def test_a_file_at_fault_is_named_and_the_cure_pushes_the_rest(api, clone, nothing_written, files, said):
    mine = clone()
    mine.commit("work", files | {"good.md": "good"})
    with nothing_written():
        output = mine.refused()
    assert said in output
    assert "\x1b" not in output
    mine.follow(output)
    assert api.notes() == {"good": "good"}
    assert all((mine.path / name).exists() for name in files)


def test_links_and_submodules_are_all_named_at_once(clone, nothing_written, tip):
    mine = clone()
    (mine.path / "link.md").symlink_to("elsewhere")
    (mine.path / ".notestore/link").symlink_to("elsewhere")
    mine.git("add", "-A")
    mine.git("update-index", "--add", "--cacheinfo", f"160000,{tip},module")
    mine.git("commit", "-m", "links")
    with nothing_written():
        output = mine.refused()
    assert "link.md: It is a symbolic link" in output
    assert ".notestore/link: It is a symbolic link" in output
    assert "module: It is a submodule" in output


def test_a_fault_that_a_later_commit_mends_is_still_refused(api, clone, nothing_written):
    mine = clone()
    mine.commit("oops", {".env": "KEY=1", "a.md": b"\xff"})
    mine.commit("mend", {".env": None, "a.md": "mended"})
    with nothing_written():
        output = mine.refused()
    assert ".env: The name starts with a dot" in output
    mine.follow(output)
    assert api.notes() == {"a": "mended"}


def test_a_fault_on_a_merged_branch_is_refused(clone, nothing_written):
    mine = clone()
    mine.git("switch", "-c", "side")
    mine.commit("oops", {".env": "KEY=1"})
    mine.git("switch", "main")
    mine.git("merge", "--no-ff", "--no-edit", "--strategy=ours", "side")
    with nothing_written():
        assert ".env: The name starts with a dot" in mine.refused()


def test_an_attachment_that_is_renamed_to_a_note_must_be_text(api, clone):
    ok(api.put("/files/a.bin", content=b"\xff", reason="test"))
    mine = clone()
    mine.commit("rename", {"a.bin": None, "a.md": b"\xff"})
    assert "a.md: It is not UTF-8" in mine.refused()


def test_a_name_that_collides_with_a_note_of_the_workspace_is_refused(api, clone):
    api.write("caf\u00e9", "one")
    mine = clone()
    mine.commit("twin", {"cafe\u0301.md": "two"})
    assert "cafe\u0301.md: Another name in its folder" in mine.refused()


def test_a_read_key_cannot_push(api, clone, nothing_written):
    reader = api.with_key("reader", role="read")
    mine = clone(by=reader)
    mine.commit("work", {"a.md": "a"})
    with nothing_written():
        assert "remote: This key has the role read." in attempt(mine.path, "push")[1]
        assert post(reader, "git-receive-pack", b"0000").status_code == 403


def test_read_only_rules_hold_for_all_but_a_master(api, clone, nothing_written):
    api.write("law/a", "law")
    api.write("task", "---\nowner: me\n---\n")
    ok(api.patch("/settings", {"readOnlyPaths": ["law"], "readOnlyFields": ["owner"]}))
    changes = {"law/a.md": None, "moved.md": "law", "task.md": "---\nowner: you\n---\n", "free.md": "free"}
    mine = clone(by=api.with_key("guest"))
    mine.commit("work", changes)
    with nothing_written():
        output = mine.refused()
    assert "law/a.md: law/a is read-only" in output
    assert "task.md: The field owner of task is read-only" in output
    mine.follow(output)
    assert api.paths() == ["free", "law/a", "task"]
    masters = clone()
    masters.commit("work", changes)
    masters.push()
    assert api.paths() == ["free", "moved", "task"]


def test_a_forced_push_is_refused(api, clone, nothing_written):
    api.write("a", "a")
    mine = clone()
    mine.git("reset", "--hard", "HEAD^")
    with nothing_written():
        assert "A forced push is refused" in mine.refused("--force")
        mine.commit("mine", {"b.md": "b"})
        output = mine.refused("--force")
    mine.follow(output)
    assert api.paths() == ["a", "b"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["main:side"], "refs/heads/side is refused"),
        (["main", "main:refs/tags/v1"], "refs/tags/v1 is refused"),
        ([":main"], "main cannot be deleted"),
        (["main", "-o", "force"], "There is no push option force"),
    ],
)
def test_only_main_can_be_pushed(clone, nothing_written, arguments, said):
    mine = clone()
    mine.commit("work", {"a.md": "a"})
    with nothing_written():
        assert said in mine.refused("origin", *arguments)


def test_commits_whose_parents_the_clone_lacks_are_refused(api, clone, nothing_written):
    mine = clone()
    mine.git("switch", "--orphan", "other")
    mine.commit("first", {"a.md": "one"})
    (mine.path / ".git/shallow").write_text(mine.commit("second", {"a.md": "two"}) + "\n")
    mine.git("switch", "main")
    mine.git("merge", "--no-edit", "--allow-unrelated-histories", "other")
    with nothing_written():
        output = mine.refused()
    assert "The clone is shallow" in output
    mine.follow(output)
    assert api.notes() == {"a": "two"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda seed: random.Random(seed).randbytes(2_000_000), "The push is over 5,000,000 bytes"),
        (lambda seed: bytes(2_000_000 + seed), "Unpacked, the push is over 5,000,000 bytes"),
    ],
)
def test_a_push_over_the_limit_is_refused_in_gits_own_output(clone, nothing_written, content, said):
    mine = clone()
    mine.commit("big", {f"{seed}.bin": content(seed) for seed in range(3)})
    with nothing_written():
        assert said in mine.refused()


def test_a_few_trees_that_name_ten_billion_files_are_refused(api, tip, nothing_written):
    trees = [b"".join(file_row(b"%d.md" % name) for name in range(10))]
    for _ in range(9):
        below = oid_of(b"tree", trees[-1]).digest()
        trees.append(b"".join(b"40000 %d\0%s" % (name, below) for name in range(10)))
    with nothing_written():
        assert "touch over 2,000 files and folders" in push_tree(api, tip, trees)


def test_a_small_delta_that_describes_gigabytes_is_refused(api, tip, nothing_written):
    base = bytes(0x10000)
    delta = number(len(base)) + number(len(base) * 100_000) + b"\x80" * 100_000
    pack = pack_of((BLOB, b"", base), (ID_DELTA, oid_of(b"blob", base).digest(), delta))
    with nothing_written():
        assert "an object of 6,553,600,000 bytes" in push_by_hand(api, tip, "1" * 40, pack)


def test_a_chain_of_deltas_longer_than_git_writes_is_refused(client, key, tmp_path):
    api = Api(client, key)
    tip = git(tmp_path / "data/workspaces/default.git", "rev-parse", "main").strip()
    texts = [b"%05d" % count for count in range(4100)]
    deltas = [(ID_DELTA, oid_of(b"blob", old).digest(), b"\5\5\5" + new) for old, new in pairwise(texts)]
    assert "a chain of deltas" in push_by_hand(api, tip, "1" * 40, pack_of((BLOB, b"", texts[0]), *deltas))


@pytest.mark.parametrize(
    ("tree", "commit", "said"),
    [
        (file_row(b".GIT"), {}, ".GIT: The name starts with a dot"),
        (file_row(b"git~1"), {}, "names one of git's own files"),
        (file_row(b".notestore"), {}, ".notestore: The name starts with a dot"),
        (file_row(b".."), {}, "hasDotdot"),
        (file_row(b"a/b"), {}, "fullPathname"),
        (file_row(b"a") * 2, {}, "duplicateEntries"),
        (b"100644 a\0" + b"\1" * 20, {}, "did not receive expected object"),
        (file_row(b"a"), {"author": b"nobody"}, "missingEmail"),
    ],
)
def test_objects_that_git_fsck_would_reject_are_refused(api, tip, nothing_written, tree, commit, said):
    with nothing_written():
        assert said in push_tree(api, tip, [tree], **commit)


@pytest.mark.parametrize("length", [0, 5, 12, 13, 16, -20, -1])
def test_a_pack_that_is_cut_short_is_refused(api, tip, nothing_written, length):
    with nothing_written():
        answer = push_by_hand(api, tip, "1" * 40, pack_of((BLOB, b"", b"some text"))[:length])
    assert "ng refs/heads/main The pushed objects are not sound" in answer


def test_main_cannot_be_pointed_at_what_is_not_a_commit(api, tip):
    blob = oid_of(b"blob", b"text").hexdigest()
    assert "is not a commit" in push_by_hand(api, tip, blob, pack_of((BLOB, b"", b"text")))


def test_objects_that_no_pushed_commit_uses_are_not_kept(api, tip, repository):
    made = commit_of(file_row(b"a.md"), tip)
    pack = pack_of(
        (BLOB, b"", b""), (BLOB, b"", b"extra"), (TREE, b"", file_row(b"a.md")), (COMMIT, b"", made)
    )
    for _ in range(2):
        assert "ok refs/heads/main" in push_by_hand(api, tip, oid_of(b"commit", made).hexdigest(), pack)
    assert len(api.activity()) == 1
    assert git(repository, "fsck", "--strict", "--unreachable") == ""


def test_a_body_that_is_no_push_is_refused(api, nothing_written):
    with nothing_written():
        for body in (b"", b"hello", b"0009hello0000"):
            assert post(api, "git-receive-pack", body).status_code == 400


def test_the_storage_cap_counts_what_only_an_earlier_commit_held(api, clone, shared_store):
    api.write("a", "a")
    set_workspace(shared_store, workspace=api.workspace, storage_cap_bytes=100_000)
    mine = clone()
    mine.commit("big", {"big.bin": random.Random(3).randbytes(2_000_000)})
    mine.commit("gone again", {"big.bin": None, "a.md": "changed"})
    assert "past its cap of 100,000" in mine.refused()
    assert api.notes() == {"a": "a"}
