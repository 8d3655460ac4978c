"""What git ignores in a checkout is often a password, and stays out unless it is asked for."""

import shutil

import pytest

from tests.imports.repositories import Upstream, fill


def ignored(report):
    return [notice.path for notice in report.notices if "git ignores" in notice.cause]


def test_ignored_files_are_left_out_and_named_unless_asked_for(bring, api, upstream):
    upstream.commit({".gitignore": "secrets.yml\nbuild/\n*.log\n", "a.md": "a", "tracked.log": "1"})
    fill(upstream.path, {"secrets.yml": "s", "build/b.md": "b", "new/c.md": "c", "new/secrets.yml": "s"})
    report = bring(fill(upstream.path, {"tracked.log": "2"}))
    assert (ignored(report), report.left_out.ignored) == (["build", "new/secrets.yml", "secrets.yml"], 3)
    assert (api.paths(), api.paths(kind="attachment")) == (["a", "new/c"], ["tracked.log"])
    assert api.get("/files/tracked.log").text == "2"
    assert bring(upstream.path, ignored=True).added == 3


def test_the_checkouts_and_the_users_own_patterns_count_too(bring, upstream, tmp_path, monkeypatch):
    fill(tmp_path, {"config": f"[core]\nexcludesFile = {tmp_path}/patterns\n", "patterns": "user.md\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    fill(upstream.path, {".git/info/exclude": "local.md\n", "local.md": "", "user.md": "", "a.md": ""})
    assert ignored(bring(upstream.path)) == ["local.md", "user.md"]


def test_a_folder_inside_a_checkout_and_a_checkout_inside_a_folder_keep_to_it(bring, upstream, vault):
    upstream.commit({".gitignore": "secrets.yml\nprivate\n", "docs [1]/a.md": "a"})
    fill(upstream.path, {"docs [1]/secrets.yml": "s", "private/b.md": "b"})
    assert ignored(bring(upstream.path / "docs [1]")) == ["secrets.yml"]
    assert bring(upstream.path / "private").added == 1
    Upstream(vault / "project").commit({".gitignore": "secrets.yml\n", "c.md": "c"})
    assert ignored(bring(fill(vault, {"project/secrets.yml": "s"}))) == ["project/secrets.yml"]


def test_no_program_that_the_checkout_configures_is_run(bring, upstream, tmp_path):
    upstream.commit({"a.md": "a"})
    upstream.git("config", "core.fsmonitor", f"touch {tmp_path}/ran #")
    bring(upstream.path)
    assert not (tmp_path / "ran").exists()


def test_a_checkout_that_git_cannot_read_is_a_problem_and_not_a_leak(bring, api, vault):
    report = bring(fill(vault, {"a.md": "a", "copy/.git": "gitdir: /nowhere\n", "copy/secrets.md": "s"}))
    assert (api.paths(), [problem.path for problem in report.problems]) == (["a"], ["copy/"])


@pytest.mark.parametrize("top", [".", "upstream"])
def test_a_zip_of_a_checkout_keeps_to_its_patterns(api, bring, upstream, tmp_path, top):
    patterns = {
        ".gitignore": "secrets.yml\r\nbuild/\r\nlogs/*\r\n!logs/kept.md\r\n",
        "é/.gitignore": "/own.md",
    }
    upstream.commit(patterns | {"a.md": "a", ":own.md": "b", "logs/kept.md": "c"})
    ignored = ["build/x.md", "build/y.md", "logs/l.md", "secrets.yml", "é/own.md"]
    fill(upstream.path, dict.fromkeys(ignored, "secret"))
    archive = shutil.make_archive(tmp_path / "notes", "zip", upstream.path if top == "." else tmp_path, top)
    report = bring(archive)
    assert (sorted(api.notes().values()), report.attachments) == (["a", "b", "c"], 0)
    named = [each.path.removeprefix("upstream/") for each in report.notices if "ignores" in each.cause]
    assert named == ["build", *ignored[2:]]
    assert bring(archive, ignored=True).added == len(ignored)


def test_a_zip_of_committed_files_goes_in_whole(api, bring, upstream, tmp_path):
    upstream.commit({".gitignore": "*.md", "a.md": "a"})
    upstream.git("archive", "--output", tmp_path / "notes.zip", "HEAD")
    bring(tmp_path / "notes.zip")
    assert api.notes() == {"a": "a"}
