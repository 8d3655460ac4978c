import random

import pytest

from notestore.operations.attachments import store_attachment
from notestore.operations.corrections import correct
from notestore.operations.moving import delete
from notestore.operations.writing import write


@pytest.fixture
def files(access):
    """Fills the workspace, and gives what an export of it must hold."""
    names = ("50%", "a%20b", "a b", "a+b", "C#", "\U0001f4a1 idea", "a/b", "a", "x.md")
    notes = {f"{name}.md": f"# {name}\r\n\x00mixed ends\nand no last one".encode() for name in names}
    notes["empty.md"] = b""
    attachments = {
        "a/large.bin": random.Random(4).randbytes(1_500_000),
        "a/none": b"",
        "a.txt": b"\xff" * 99999,
    }
    for name, content in notes.items():
        write(access, path=name, content=content.decode(), reason="test")
    for name, content in attachments.items():
        store_attachment(access, [content], path=name, reason="test")
    write(access, path="gone", content="deleted", reason="test")
    delete(access, path="gone", base_revision=1, reason="test")
    correct(access, path="a", text="a correction is ours, and stays behind")
    return notes | attachments
