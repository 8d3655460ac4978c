"""A clone from before a rewrite must not bring the removed text back, and must not lose its own work."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.rewrite import routine as rewriting
from notestore.rewrite.edit import Edit
from notestore.rewrite.redaction import redact
from tests.api.git.clones import attempt
from tests.support import fsck, git, holders

SECRET = "hunter2-secret"


@pytest.fixture
def leak(api):
    """A secret that was written and then taken out, so that only the history holds it."""
    api.write("plan", f"password {SECRET}\n")
    api.write("plan", "no password\n", base=1)
    api.write("other", "other\n")


@pytest.fixture
def rewrite(access):
    return lambda: redact(access, text=SECRET, reason="leaked")


def check_replayed(api, mine, repository):
    assert api.notes() == {"mine": "second\n", "other": "other\n", "plan": "no password\n"}
    assert api.activity()[0]["reason"] == "first; second"
    assert SECRET not in git(repository, "log", "--patch", "-m", "main")
    mine.pull()
    fsck(repository)


def work(mine):
    mine.commit("first", {"mine.md": "first\n"})
    mine.commit("second", {"mine.md": "second\n"})


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_a_forced_push_is_given_the_commands(api, clone, leak, rewrite, nothing_written, repository, options):
    mine = clone(*options)
    work(mine)
    rewrite()
    with nothing_written():
        output = mine.refused("--force")
    assert "history was rewritten" in output
    mine.follow(output)
    check_replayed(api, mine, repository)


def test_a_push_after_a_merging_pull_is_given_them(api, clone, leak, rewrite, nothing_written, repository):
    mine = clone()
    mine.commit("first", {"mine.md": "first\n"})
    rewrite()
    mine.git("pull", "--no-rebase", "--no-edit")
    mine.commit("second", {"mine.md": "second\n"})
    with nothing_written():
        output = mine.refused()
    mine.follow(output)
    check_replayed(api, mine, repository)


def test_work_that_was_pushed_before_is_not_replayed(api, clone, rewrite, repository):
    mine = clone()
    mine.commit("leak", {"plan.md": f"password {SECRET}\n"})
    mine.commit("mend", {"plan.md": "no password\n", "other.md": "other\n"})
    mine.push()
    work(mine)
    rewrite()
    mine.follow(mine.refused("--force"))
    check_replayed(api, mine, repository)


def test_a_clone_with_no_work_of_its_own_is_only_brought_level(api, clone, leak, rewrite, repository):
    mine = clone()
    rewrite()
    mine.follow(mine.refused("--force"))
    assert mine.git("rev-parse", "HEAD") == git(repository, "rev-parse", "main").strip()


def test_a_plain_push_is_sent_to_pull_and_the_pull_says_what_to_do(api, clone, leak, rewrite, repository):
    mine = clone()
    work(mine)
    rewrite()
    assert "fetch first" in attempt(mine.path, "push")[1]
    output = attempt(mine.path, "pull")[1]
    assert "remote: The workspace's history was rewritten" in output
    assert "git pull --rebase" in output
    mine.git("pull", "--rebase")
    mine.push()
    check_replayed(api, mine, repository)


def test_a_rewrite_during_a_push_refuses_it(api, clone, leak, repository):
    mine = clone()
    work(mine)
    mine.in_the_next_push(api, "POST", "/redact", b'{"text": "%s", "reason": "leaked"}' % SECRET.encode())
    mine.follow(mine.refused())
    check_replayed(api, mine, repository)


class ThinThePlan(Edit):
    def thins(self, entry):
        return (entry.file, entry.seq) == ("plan.md", 1)


def test_a_rewrite_after_the_checks_refuses_it_too(api, access, clone, leak, repository):
    mine = clone()
    work(mine)
    with ThreadPoolExecutor(1) as pool:

        def push_up_to_the_lock(draft):
            pushing = pool.submit(mine.refused)
            while not (pushing.done() or any(access.store.data.glob("scratch/*/push.git/fresh-*.idx"))):
                time.sleep(0.01)
            return pushing

        with rewriting.exclusively(access):
            pushing = rewriting.rewrite(access, ThinThePlan(access.record.secret), push_up_to_the_lock)
        output = pushing.result()
    assert "main changed while this push was on its way" in output
    mine.follow(output)
    check_replayed(api, mine, repository)


@pytest.mark.parametrize("target", ["HEAD:main", "HEAD:refs/for/main"])
def test_a_rebase_of_the_old_commits_cannot_bring_the_secret_back(
    api, clone, rewrite, nothing_written, repository, target
):
    mine = clone()
    mine.commit(f"add {SECRET}", {"keys.md": f"password {SECRET}\n"})
    mine.commit("remove it", {"keys.md": None})
    mine.push()
    mine.commit("mine", {"mine.md": "mine\n"})
    rewrite()
    mine.git("fetch")
    mine.git("rebase", "origin/main")
    with nothing_written():
        output = mine.refused("origin", target)
    assert "keys.md: It holds content that was redacted" in output
    mine.follow(output)
    assert api.notes() == {"mine": "mine\n"}
    assert holders(repository, SECRET) == []


def test_redacted_content_is_refused_in_a_text_a_name_an_attachment_or_a_whole_note(
    api, access, clone, leak, rewrite, repository
):
    rewrite()
    redact(access, note_id=api.write("diary", "private\n")["id"], reason="private")
    mine = clone()
    files = {"a.md": f"x{SECRET}x", f"in/{SECRET}/b.md": "b", "c.txt": SECRET, "d.md": "private\n"}
    files["resaved.md"] = "\ufeffprivate\r\n"
    files["large.txt"] = "." * 1_100_000 + SECRET
    mine.commit(SECRET, files | {"in/fine.md": "fine"})
    mine.follow(mine.refused())
    assert api.paths() == ["in/fine", "other", "plan"]
    assert holders(repository, SECRET) == []


def test_the_refusals_one_line_tells_a_client_that_cannot_rebase_what_to_do(clone, leak, rewrite):
    mine = clone()
    work(mine)
    rewrite()
    mine.git("pull", "--no-rebase", "--no-edit")
    [line] = [line for line in mine.refused().splitlines() if "[remote rejected]" in line]
    assert "clone afresh and copy in the files that you changed" in line
