"""A download that has begun ends whole, though the packs that it reads are replaced meanwhile."""

import random
import time

import pytest

from notestore.git.packing import packing_lock, repack
from notestore.operations.attachments import store_attachment
from notestore.rewrite.redaction import redact
from tests.api.git.clones import packet
from tests.support import git, holders

SECRET = "hunter2-under-way"


@pytest.fixture
def large(api, access):
    """More than git keeps mapped at once, in packs that it closes as soon as it has mapped them."""
    api.write("plan", f"password {SECRET}\n")
    for number in range(26):
        store_attachment(
            access, [random.Random(number).randbytes(3_000_000)], path=f"{number}.png", reason="r"
        )


def without_framing(reply):
    at, parts = reply.index(b"packfile\n") + 9, []
    while size := int(reply[at : at + 4], 16):
        assert reply[at + 4] != 3, reply[at : at + size]
        parts += [reply[at + 5 : at + size]] if reply[at + 4] == 1 else []
        at += size
    return b"".join(parts)


def test_a_clone_and_a_bundle_outlast_packing_and_a_redaction(api, access, large, repository, tmp_path):
    tip = git(repository, "rev-parse", "main").strip()
    asked = packet("command=fetch\n") + b"0001" + packet(f"want {tip}\n") + packet("done\n") + b"0000"
    headers = {
        "Authorization": f"Bearer {api.key}",
        "Content-Type": "application/x-git-upload-pack-request",
        "Git-Protocol": "version=2",
    }
    upload_pack = f"/git/{api.workspace}.git/git-upload-pack"
    export = f"/api/v0/workspaces/{api.workspace}/export?format=bundle"
    with (
        api.client.stream("POST", upload_pack, content=asked, headers=headers) as fetching,
        api.client.stream("GET", export, headers=headers) as exporting,
    ):
        streams = [reply.iter_bytes(100_000) for reply in (fetching, exporting)]
        starts = [next(stream) for stream in streams]
        repack(repository)
        assert redact(access, text=SECRET, reason="leaked").applied
        fetched, bundle = (start + b"".join(stream) for start, stream in zip(starts, streams, strict=True))
    for name, pack in (("fetched", without_framing(fetched)), ("bundle", bundle.partition(b"\n\n")[2])):
        git(tmp_path, "init", "--bare", name)
        git(tmp_path / name, "index-pack", "--stdin", stdin=pack)
        assert len(git(tmp_path / name, "ls-tree", tip).splitlines()) == 29
    deadline = time.monotonic() + 60
    while any(access.store.data.glob(f"scratch/*/{repository.name}")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert holders(repository, SECRET) == []


def test_a_clone_does_not_wait_for_packing(api, clone, repository):
    api.write("plan", "text")
    with packing_lock(repository):
        assert clone().files() == {"plan.md": "text"}


def test_small_pushes_are_packed_along_with_other_writes(api, clone, repository):
    mine = clone()
    mine.commit("one", {"plan.md": "text"})
    mine.push()
    repack(repository, hurried=True)
    assert len(list(repository.glob("objects/pack/*.pack"))) == 1
    assert clone().files() == {"plan.md": "text"}
