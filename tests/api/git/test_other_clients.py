"""Clients that are not the git program."""

import io

import pygit2
import pytest
from dulwich import porcelain
from dulwich.repo import Repo

from tests.api.git.clones import url_of
from tests.support import fsck

AUTHOR = b"tester <tester@example.com>"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


class Libgit2:
    def __init__(self, url, path):
        self.repository = pygit2.clone_repository(url, path)

    def commit(self):
        index, author = self.repository.index, pygit2.Signature("tester", "tester@example.com")
        index.add_all()
        parents = [self.repository.head.target]
        self.repository.create_commit("HEAD", author, author, "mine", index.write_tree(), parents)

    def push(self, ref):
        self.repository.remotes["origin"].push([f"refs/heads/main:{ref}"])

    def fetch(self):
        self.repository.remotes["origin"].fetch()
        return str(self.repository.revparse_single("origin/main").id)


class Dulwich:
    def __init__(self, url, path):
        self.url, self.path = url, str(path)
        porcelain.clone(url, self.path, errstream=io.BytesIO()).close()

    def commit(self):
        porcelain.add(self.path)
        porcelain.commit(self.path, b"mine", author=AUTHOR, committer=AUTHOR)

    def push(self, ref):
        porcelain.push(self.path, self.url, f"refs/heads/main:{ref}", io.BytesIO(), io.BytesIO())

    def fetch(self):
        porcelain.fetch(self.path, "origin", io.StringIO(), io.BytesIO())
        with Repo(self.path) as repository:
            return repository[b"refs/remotes/origin/main"].id.decode()


@pytest.mark.parametrize("client", [Libgit2, Dulwich])
def test_another_client_clones_pushes_and_fetches(api, repository, tmp_path, client):
    api.write("log", "start\n")
    mine, file = client(url_of(api), tmp_path / "clone"), tmp_path / "clone" / "log.md"
    file.write_text(file.read_text() + "first\n")
    mine.commit()
    mine.push("refs/heads/main")
    assert api.text("log") == "start\nfirst\n"

    api.write("log", "top\nstart\nfirst\n", base=2)
    file.write_text(file.read_text() + "second\n")
    mine.commit()
    mine.push("refs/for/main")
    assert api.text("log") == "top\nstart\nfirst\nsecond\n"
    assert mine.fetch() == api.history("log")["revisions"][0]["commit"]
    fsck(repository)
