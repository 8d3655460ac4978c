import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.errors import StorageFull
from notestore.jobs.maintenance import maintain
from notestore.operations.workspaces import set_workspace
from tests.imports.repositories import Upstream, long_text
from tests.support import COMMAND, fsck, git, ok


def many_commits(upstream, count):
    script = "".join(
        f"commit refs/heads/main\ncommitter Editor <> {1_500_000_000 + number} +0000\ndata <<.\n{number}\n.\n"
        f"M 644 inline a.md\ndata <<.\n{number}\n.\n"
        for number in range(count)
    )
    upstream.git("fast-import", "--quiet", stdin=script.encode())


def reasons(repository):
    log = git(repository, "log", "--reverse", "--format=%(trailers:key=Reason,valueonly)")
    return log.split()[1:]


def test_a_rerun_replays_only_the_new_commits_wherever_they_come_from(bring, api, upstream):
    upstream.commit({"a.md": "1", "b.md": "b"})
    upstream.commit({"a.md": "2"})
    bring(upstream.path)
    assert bring(upstream.url).run is None
    upstream.commit({"a.md": "3", "b.md": None, "c.md": "c"})
    assert bring(upstream.url).commits == 1
    assert (api.notes(), api.read("a")["revision"]) == ({"a": "3", "c": "c"}, 3)


def test_new_commits_never_touch_what_was_changed_here(bring, api, upstream):
    names = ("edited", "deleted-there", "renamed-there", "deleted-here")
    upstream.commit({f"{name}.md": long_text(name) for name in names})
    bring(upstream.url)
    for name in names[:3]:
        api.write(name, "mine", base=1)
    api.remove("deleted-here", 1)
    upstream.git("mv", "renamed-there.md", "renamed.md")
    upstream.commit({"edited.md": "theirs", "deleted-there.md": None, "deleted-here.md": "theirs"})
    report = bring(upstream.url)
    mine = dict.fromkeys(names[:3], "mine") | {"renamed": long_text("renamed-there")}
    assert api.notes() == mine
    assert {notice.path for notice in report.kept} == {f"{name}.md" for name in names}

    assert bring(upstream.url, update=True).run is None
    bring(upstream.url, force=True)
    assert api.notes() == mine | {"edited": "theirs", "deleted-here": "theirs"}
    assert api.history("edited")["revisions"][0]["op"] == "reload"
    upstream.commit({"edited.md": "follows again"})
    bring(upstream.url)
    assert api.text("edited") == "follows again"


def test_a_history_never_claims_a_note_that_was_here_before_it(bring, api, upstream):
    api.write("a", "same")
    api.write("b", "mine")
    upstream.commit({"a.md": "same", "old.md": long_text("old")})
    upstream.commit({"a.md": None, "old.md": None, "b.md": long_text("old")})
    bring(upstream.url)
    assert api.notes() == {"a": "same", "b": "mine"}


def test_another_repository_does_not_overwrite_the_first(bring, api, upstream, tmp_path):
    upstream.commit({"README.md": "first"})
    (other := Upstream(tmp_path / "other")).commit({"README.md": "second"})
    bring(upstream.url)
    assert [notice.path for notice in bring(other.url).kept] == ["README.md"]
    assert api.text("README") == "first"


def test_one_history_can_go_into_two_folders(bring, api, upstream):
    upstream.commit({"a.md": "1"})
    upstream.commit({"a.md": "2"})
    assert [bring(upstream.url, folder=folder).commits for folder in ("x", "y z")] == [2, 2]


def test_a_note_that_the_source_deletes_and_brings_back_keeps_its_history(bring, api, upstream):
    for content in ("1", None, "2"):
        upstream.commit({"a.md": content})
    bring(upstream.url)
    assert [row["op"] for row in api.history("a")["revisions"]] == ["add", "delete", "add"]


def test_a_rerun_after_old_history_is_purged_brings_nothing_back(bring, api, upstream, store):
    upstream.commit({"a.md": "1", "b.md": "1"})
    upstream.commit({"a.md": "2", "b.md": "2"})
    bring(upstream.url)
    api.remove("b", 2)
    ok(api.patch("/settings", {"retentionDays": 1}))
    maintain(store, store.workspaces.named("default"), trust_clock=True)
    assert api.history("a")["thinned"]
    assert bring(upstream.url).run is None
    upstream.commit({"a.md": "3"})
    bring(upstream.url)
    assert api.notes() == {"a": "3"}


def test_no_commit_lands_after_one_that_was_refused(bring, api, store, upstream, repository):
    upstream.commit({"a.md": "1"}, "one")
    upstream.commit({"big.md": "x" * 500_000}, "two")
    upstream.commit({"a.md": None}, "three")
    set_workspace(store, workspace="default", storage_cap_bytes=100_000)
    with pytest.raises(StorageFull):
        bring(upstream.url)
    assert reasons(repository) == ["one"]
    set_workspace(store, workspace="default", storage_cap_bytes=10_000_000)
    bring(upstream.url)
    assert reasons(repository) == ["one", "two", "three"]


def test_a_killed_import_is_finished_by_running_it_again(bring, upstream, command, repository, data):
    many_commits(upstream, 1500)
    ref = repository / "refs" / "heads" / "main"
    empty = ref.read_text()
    with subprocess.Popen([*COMMAND, "import", upstream.url], env=command.env) as process:
        while ref.read_text() == empty:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.005)
        process.kill()
    bring(upstream.url)
    assert reasons(repository) == [str(number) for number in range(1500)]
    assert list((data / "scratch").iterdir()) == []
    fsck(repository)


def test_two_runs_at_once_replay_each_commit_once(bring, upstream, repository):
    many_commits(upstream, 100)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(report.commits for report in pool.map(bring, [upstream.url] * 2)) == [0, 100]
    assert reasons(repository) == [str(number) for number in range(100)]
