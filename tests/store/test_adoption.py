import pytest

from notestore.errors import InvalidRequest
from notestore.operations.workspaces import create_workspace
from tests.support import Api, fsck, git, refused


def test_a_bare_clone_is_adopted_under_our_configuration(api, client, store, repository):
    api.write("plan", "text")
    git(repository.parent, "clone", "--bare", repository.as_uri(), "copy.git")
    adopted = Api(client, create_workspace(store, workspace="copy").key, "copy")
    copy = repository.with_name("copy.git")
    for name in ("config", "info/attributes"):
        assert (copy / name).read_bytes() == (repository / name).read_bytes()
    assert copy.stat().st_mode & 0o777 == 0o700
    adopted.write("plan", "more", 1)
    assert adopted.notes() == {"plan": "more"}
    fsck(copy)


@pytest.mark.parametrize("options", [["--bare", "--depth=1", "--no-local"], ["--bare", "--shared"], []])
def test_a_clone_that_is_not_whole_or_not_bare_is_refused_untouched(api, store, repository, options):
    api.write("plan", "text")
    git(repository.parent, "clone", *options, repository, "copy.git")
    with pytest.raises(InvalidRequest, match="not a bare repository"):
        create_workspace(store, workspace="copy")
    assert git(repository.with_name("copy.git"), "config", "remote.origin.url")
    assert [record.name for record in store.workspaces.all()] == ["default"]


def test_an_adopted_clone_gives_no_revision_number_again(api, client, store, repository):
    api.write("plan", "cloned")
    git(repository.parent, "clone", "--bare", repository.as_uri(), "copy.git")
    lost = api.write("plan", "lost", 1)["revision"]
    adopted = Api(client, create_workspace(store, workspace="copy").key, "copy")
    adopted.write("plan", "newer", 1)
    refused(
        adopted.put("/notes/plan", {"content": "stale", "baseRevision": lost, "reason": "r"}), 409, "conflict"
    )
    assert adopted.notes() == {"plan": "newer"}
