import pytest

from notestore.errors import Exists
from notestore.operations.writing import Write, write
from tests.support import fsck


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [("a", "a.md/b"), ("a.md/b", "a"), ("é/a", "é/a.md/b/c"), ("é/a.md/b/c", "é/a")],
)
def test_a_file_and_a_folder_never_share_a_name(access, repository, first, second, together):
    def send(path):
        return write.submit(access, Write(path=path, content="", reason="test"))

    if together:
        with access.workspace.repository.log.lock():
            one, other = send(first), send(second)
    else:
        (one := send(first)).result()
        other = send(second)
    assert one.result().reply.path == first
    with pytest.raises(Exists, match="in the way"):
        other.result()
    fsck(repository)
