"""A folder as its owner uses it."""

import time

from notestore.sync.folder import SyncedFolder


class Folder:
    def __init__(self, root, client, folder=None):
        self.root, self.client, self.folder = root, client, folder
        root.mkdir(exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def move(self, name, to):
        (self / to).parent.mkdir(parents=True, exist_ok=True)
        (self / name).rename(self / to)

    def files(self):
        names = {str(path.relative_to(self.root)): path for path in self.root.rglob("*") if path.is_file()}
        return {
            name: path.read_bytes().decode(errors="replace")
            for name, path in names.items()
            if "/." not in f"/{name}"
        }

    def opened(self):
        return SyncedFolder(self.root, self.client, self.folder)

    def attempt(self, **options):
        with self.opened() as folder:
            return folder.sync(**options)

    def sync(self, **options):
        """A pass that must leave nothing undone."""
        report = self.attempt(**options)
        assert (report.problems, report.waiting) == ([], [])
        return report


def did_nothing(report):
    return not any(number for _, number in (*report.sent, *report.received)) and not report.conflicts


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
