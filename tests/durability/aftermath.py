"""What must be true of whatever a crash leaves."""

from notestore.backup.checking import verify_backup
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.backup.snapshots import snapshot_names
from notestore.git.streaming import read_blob
from notestore.jobs.maintenance import maintain
from notestore.operations.attachments import find_attachment
from notestore.operations.history import history
from notestore.operations.listing import list_notes
from notestore.operations.reading import read
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.settings import Settings
from notestore.storage.blob_folder import FolderDestination
from notestore.store import Store
from notestore.verify.data_folder import verify
from tests.durability.stories import DATA, FILM, SECRET
from tests.support import Clock, fsck, holders


def check(story, root, promise):
    if story == "backing_up":
        _check_backup(root, promise)
        return
    data = root / DATA
    for repository in data.glob("workspaces/[!.]*.git"):
        fsck(repository)
        assert "hideRefs" in (repository / "config").read_text()
        assert "-delta" in (repository / "info/attributes").read_text()
    if promise.get("erased"):
        assert holders(data, SECRET) == []
    with _opened(data) as store:
        state = _state(store)
        assert state in promise["states"]
        if not state:
            create_workspace(store, workspace="default")
            assert _state(store) == {"default": {}}
        access = store.access("default")
        write(access, path="next", content="works", reason="test")
        assert read(access, path="next").content == "works"
        if story in ("redacting", "thinning", "repacking"):
            expected = _state(store)
            if story == "thinning":
                expected["default"]["plan"] = ["two"]
            assert maintain(store, access.record, trust_clock=True).error is None
            assert _state(store) == expected
            assert SECRET in str(expected) or holders(data, SECRET) == []
        assert verify(store) == []


def _check_backup(root, promise):
    backup = FolderDestination(root / "backup")
    if snapshot_names(backup):
        assert verify_backup(backup) == []
        recover(backup, Settings(data=root / "recovered"))
    with _opened(root / "recovered") as store:
        assert _state(store) in promise["states"]
    with _opened(root / DATA) as store:
        assert back_up(store, backup).problems == []
    assert verify_backup(backup) == []


def _opened(data):
    return Store(Settings(data=data), Clock("2026-03-01T00:00:00Z"))


def _state(store):
    state = {}
    for record in store.workspaces.all():
        assert store.keys.of(record.id)
        access, files = store.access(record.name), state.setdefault(record.name, {})
        for note in list_notes(access).items:
            seqs = sorted(row.seq for row in history(access, id=note.id).revisions)
            files[note.path] = [history(access, id=note.id, view="revision", seq=seq).content for seq in seqs]
        for file in list_notes(access, kind="attachment").items:
            pieces = read_blob(access.workspace.repository, find_attachment(access, path=file.path).blob)
            files[file.path] = ["FILM" if b"".join(pieces) == FILM else "something else"]
    return state
