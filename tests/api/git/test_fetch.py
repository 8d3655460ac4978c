import gzip
import random

import pytest

from tests.api.git.clones import attempt, packet, post, url_of
from tests.support import Api, fsck, git, ok


def fetch(api, version, *lines):
    if version == 2:
        body = packet("command=fetch\n") + b"0001" + b"".join(map(packet, [*lines, "done\n"])) + b"0000"
    else:
        haves = b"".join(packet(line) for line in lines if line.startswith("have"))
        wants = b"".join(packet(line) for line in lines if not line.startswith("have"))
        body = wants + b"0000" + haves + packet("done\n")
    return post(api, "git-upload-pack", body, Git_Protocol=f"version={version}").content


def plant(repository, *parents):
    """A commit, its tree and its file that main does not reach, as a crash may leave them."""
    blob = git(repository, "hash-object", "-w", "--stdin", stdin=b"secret %d" % len(parents)).strip()
    tree = git(repository, "mktree", stdin=f"100644 blob {blob}\ts.md\n".encode()).strip()
    commit = git(
        repository, "commit-tree", "-m", "lost", *(f"-p{parent}" for parent in parents), tree
    ).strip()
    return commit, tree, blob


@pytest.mark.parametrize("version", [0, 1, 2])
def test_a_clone_holds_the_notes_and_a_pull_brings_later_ones(api, clone, version):
    api.write("notes/a", "one\r\n")
    mine = clone("-c", f"protocol.version={version}", by=api.with_key("reader", role="read"))
    assert mine.files() == {"notes/a.md": "one\r\n"}
    api.write("💡 idea", "two\n", reason="think")
    mine.pull()
    assert mine.files() == {"notes/a.md": "one\r\n", "💡 idea.md": "two\n"}
    assert mine.git("log", "-1", "--format=%(trailers:key=Reason,valueonly)") == "think"
    fsck(mine.path)


@pytest.mark.parametrize("version", [0, 2])
def test_a_shallow_clone_can_be_deepened(api, clone, version):
    for number in range(4):
        api.write(f"n{number}", "text")
    mine = clone("--depth=1", "-c", f"protocol.version={version}")
    depths = [mine.git("rev-list", "--count", "HEAD")]
    for option in ("--deepen=2", "--unshallow"):
        mine.git("fetch", option)
        depths.append(mine.git("rev-list", "--count", "HEAD"))
    assert depths == ["1", "3", "5"]


def test_a_large_attachment_is_cloned_whole(api, clone):
    picture = random.Random(1).randbytes(2_500_000)
    ok(api.put("/files/big.bin", content=picture, reason="test"))
    assert (clone().path / "big.bin").read_bytes() == picture


def test_a_clone_with_many_commits_of_its_own_can_fetch(api, clone):
    mine = clone()
    commits = "".join(
        f"commit refs/heads/side\ncommitter t <t@example.com> {2_000_000_000 + n} +0000\ndata 0\n\n"
        for n in range(200)
    )
    mine.git("fast-import", stdin=commits.encode())
    api.write("a", "new")
    mine.pull()
    assert mine.files() == {"a.md": "new"}


def test_an_older_commit_of_main_can_be_fetched_by_its_id(api, clone, repository):
    api.write("a", "first")
    older = git(repository, "rev-parse", "main").strip()
    api.write("a", "second", base=1)
    mine = clone("--depth=1")
    mine.git("fetch", "origin", older)
    assert mine.git("show", f"{older}:a.md") == "first"


@pytest.mark.parametrize("version", [0, 2])
def test_no_object_that_main_does_not_reach_is_handed_out(api, repository, version):
    planted = plant(repository)
    git(repository, "update-ref", "refs/heads/other", planted[0])
    git(repository, "tag", "-m", "label", "v1", "main")
    for oid in (*planted, git(repository, "rev-parse", "v1").strip()):
        assert fetch(api, version, f"want {oid}\n")[4:].startswith(f"ERR {oid} is not a commit of".encode())
    listed = attempt(repository, "-c", f"protocol.version={version}", "ls-remote", url_of(api))[1]
    assert listed.split()[1::2] == ["HEAD", "refs/heads/main"]


@pytest.mark.parametrize("version", [0, 2])
def test_claiming_to_have_such_a_commit_reveals_nothing(api, repository, version):
    parent = plant(repository)[0]
    child = plant(repository, parent)[0]
    want = f"want {git(repository, 'rev-parse', 'main').strip()}\n"
    honest = fetch(api, version, want, "deepen 2147483647\n")
    prying = fetch(api, version, want, f"shallow {child}\n", "deepen 2147483647\n", f"have {parent}\n")
    assert child.encode() not in prying
    assert parent.encode() not in prying
    assert prying[prying.index(b"PACK") :][:12] == honest[honest.index(b"PACK") :][:12]


@pytest.mark.parametrize("version", [0, 2])
def test_a_tag_that_someone_made_on_the_disk_stays_there(clone, repository, version):
    git(repository, "tag", "-m", "label", "v1", "main")
    tag = git(repository, "rev-parse", "v1").strip()
    mine = clone("--depth=1", "-c", f"protocol.version={version}")
    assert tag not in mine.git("cat-file", "--batch-all-objects", "--batch-check")


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"", {}),
        (b"hello", {}),
        (b"0032want", {}),
        (packet("want HEAD\n"), {}),
        (packet("command=object-info\n") + b"0000", {"Git_Protocol": "version=2"}),
        (b"0000", {"Content_Encoding": "gzip"}),
        (gzip.compress(b"0000")[:-4], {"Content_Encoding": "gzip"}),
        (b"0000", {"Content_Type": "text/plain"}),
    ],
)
def test_a_body_that_git_would_not_send_is_refused(api, body, headers):
    assert post(api, "git-upload-pack", body, **headers).status_code == 400


def test_a_small_body_that_inflates_past_the_limit_is_refused(api):
    body = gzip.compress(b"0" * 5_000_000, 1)
    assert post(api, "git-upload-pack", body, Content_Encoding="gzip").status_code == 413


def test_without_a_key_git_is_asked_for_a_password(api):
    response = api.client.get(f"/git/{api.workspace}.git/info/refs?service=git-upload-pack")
    assert (response.status_code, response.headers["www-authenticate"]) == (401, 'Basic realm="notestore"')


def test_a_key_works_as_the_user_name_too(api):
    route = f"/git/{api.workspace}.git/info/refs?service=git-upload-pack"
    assert api.client.get(route, auth=(api.key, "")).status_code == 200


def test_a_wrong_a_revoked_and_a_foreign_key_get_the_same_answer(api, tmp_path):
    revoked = api.with_key("gone")
    ok(api.delete(f"/keys/{revoked.prefix}"))
    urls = [url_of(api, "wrong"), url_of(revoked), url_of(Api(api.client, api.key, "default"))]
    answers = {attempt(tmp_path, "ls-remote", url)[1].partition("fatal")[0] for url in urls}
    assert len(answers) == 1
    assert "Give a key as the password" in answers.pop()


def test_a_key_with_a_folder_can_neither_clone_nor_push(api, tmp_path):
    limited = api.with_key("limited", folder="mine")
    assert "limited to the folder mine" in attempt(tmp_path, "clone", url_of(limited))[1]
    for service in ("git-upload-pack", "git-receive-pack"):
        assert post(limited, service, b"0000").status_code == 403


def test_a_damaged_ref_is_named_and_never_cloned_as_an_empty_workspace(api, repository, tmp_path):
    (repository / "refs/heads/main").write_bytes(bytes(41))
    status, output = attempt(tmp_path, "clone", url_of(api))
    assert status != 0
    assert "refs/heads/main is missing or does not name a commit" in output


@pytest.mark.settings(requests_per_minute=2)
def test_the_rate_limit_counts_git_requests(client, key):
    route = "/git/default.git/info/refs?service=git-receive-pack"
    responses = [client.get(route, auth=("me", key)) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[2].headers["retry-after"] == "30"
