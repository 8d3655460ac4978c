import errno
import fcntl
import os
import sys

import pytest

from notestore.durable import write_synced


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.ENOTTY, errno.EINVAL, errno.EIO])
def test_a_share_that_refuses_a_full_sync_gets_a_plain_one_and_a_failing_disk_none(
    tmp_path, monkeypatch, code
):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    synced = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", synced.append)
    if code == errno.EIO:
        with pytest.raises(OSError, match="Input/output"):
            write_synced(tmp_path / "file", [b"text"])
    else:
        write_synced(tmp_path / "file", [b"text"])
    assert len(synced) == (code != errno.EIO)
