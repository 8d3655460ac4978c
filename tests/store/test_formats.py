import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from notestore.errors import Corrupt
from notestore.git.layout import FORMAT
from notestore.store import Store
from notestore.verify.data_folder import verify
from tests.support import Api, fsck, git, ok, refused

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures").glob("format-*"))


def covers(reply, recorded):
    """A later version may add fields to a reply, and may change none."""
    if isinstance(recorded, dict):
        return all(name in reply and covers(reply[name], value) for name, value in recorded.items())
    if isinstance(recorded, list):
        return len(reply) == len(recorded) and all(map(covers, reply, recorded))
    return reply == recorded


def test_the_current_format_has_a_fixture():
    assert f"format-{FORMAT}" in [fixture.name for fixture in FIXTURES]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_a_stored_data_folder_opens_whole(fixture, data, clock, request):
    clock.advance(days=366)
    shutil.unpack_archive(fixture / "data.zip", data)
    recorded = json.loads((fixture / "replies.json").read_text())
    api = Api(request.getfixturevalue("client"), recorded["key"])
    for route, query, reply in recorded["replies"]:
        assert covers(ok(api.get(route, **query)), reply), (route, query)
    assert api.text("plan") == "---\nstatus: agreed\n---\nShip on Monday.\nTell support."
    assert api.get("/files/dot.bin").content == bytes(range(256))
    body, first = recorded["repeated"]
    assert ok(api.put("/notes/plan", body)).items() >= first.items()
    assert api.edit("plan", append="Done.")["revision"] == 6
    assert verify(request.getfixturevalue("store")) == []
    fsck(data / "workspaces" / "default.git")


def test_a_repository_in_a_newer_format_is_refused_and_left_alone(api, repository, tmp_path):
    git(tmp_path, "clone", repository, "newer")
    (tmp_path / "newer/.notestore/format").write_text(f"{FORMAT + 1}\n")
    git(tmp_path / "newer", "commit", "-am", "a newer format")
    git(repository, "fetch", tmp_path / "newer", "main:main")
    tip = git(repository, "rev-parse", "main")
    assert "upgrade" in refused(api.put("/notes/a", {"content": "", "reason": "r"}), 500, "corrupt")["hint"]
    refused(api.get("/notes"), 500, "corrupt")
    assert git(repository, "rev-parse", "main") == tip


def test_a_newer_control_database_is_refused(settings, data):
    Store(settings).close()
    with closing(sqlite3.connect(data / "control.sqlite")) as control:
        control.execute("PRAGMA user_version = 9999")
    with pytest.raises(Corrupt, match="newer"):
        Store(settings)
