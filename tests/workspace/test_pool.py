import gc
import os
from contextlib import suppress
from pathlib import Path

import pytest

from notestore.operations.reading import read
from notestore.operations.writing import write


def open_under(data):
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found.append(os.readlink(descriptor))
    return [name for name in found if name.startswith(str(data))]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="Needs /proc.")
@pytest.mark.settings(open_workspaces=2)
def test_workspaces_are_closed_without_waiting_for_the_garbage_collector(store, data):
    gc.disable()
    try:
        for number in range(12):
            store.create_workspace(f"w{number}")
        for base in range(2):
            for number in range(12):
                access = store.access(f"w{number}")
                write(access, path="a", content=f"{number} {base}", base_revision=base, reason="test")
                assert read(access, path="a").content == f"{number} {base}"
        store.close()
        assert open_under(data / "index") == open_under(data / "workspaces") == []
    finally:
        gc.enable()
