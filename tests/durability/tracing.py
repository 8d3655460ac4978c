"""Running the stories under strace, and entering what they, git and SQLite did to files into a `Disk`."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.durability.disk import KILL, Disk, File, Folder, Write

# With "?", strace passes over the calls that this processor lacks. One that is missing here, and changes
# a file, makes the model differ from the real folder, which `record` checks.
_CALLS = (
    "?open,openat,write,pwrite64,ftruncate,fsync,fdatasync,?rename,?renameat,renameat2,"
    "?link,linkat,?unlink,unlinkat,?rmdir,?mkdir,mkdirat"
)
_STRACE = ["strace", "-f", "-qq", "-y", "-xx", "-s", "16777216", "--seccomp-bpf", "-e", "signal=none"]
_LINE = re.compile(r"\d+ +(\w+)\((.*)\) += (\d+)(?:<(.*)>)?.*\n")


class Recording:
    """One story. `promises` has, for each time, what the callers had been told by then."""

    def __init__(self, root):
        self.root, self.disk, self.promises = root, Disk(), []
        self._promise = self._origin = None
        self.spares = {}
        """Files that were made without a name. Their descriptors go on showing as #inode, and deleted."""

    def hear(self, said):
        if "origin" in said:
            self._origin = said["origin"]
            return
        if self._promise is None:
            self.disk.settled = len(self.promises) - 1
        self._promise = said
        self._tick("a promise")

    def enter(self, call, paths, arguments, result):
        disk, time = self.disk, len(self.promises)
        origin, self._origin = self._origin, None
        # SQLite writes its -shm through memory, and starts it afresh after a crash.
        if paths[0].name.endswith("-shm"):
            return
        path, last = paths[0].relative_to(self.root), paths[-1].relative_to(self.root)
        if call == "linkat" and path.name.startswith("#"):
            self.spares[path] = File()
        node, folder = self.spares.get(path) or disk.find(path), disk.find(path.parent)
        if call.startswith("open"):
            flags = arguments[2 if call == "openat" else 1]
            if node is None and "O_CREAT" in flags:
                folder.change(time, {path.name: File()})
            elif node and "O_TRUNC" in flags:
                node.change(time, 0)
            else:
                return
        elif call.startswith("mkdir"):
            folder.change(time, {path.name: Folder()})
        elif node is None or (arguments[0].endswith("(deleted)") and path not in self.spares):
            return
        elif "write" in call:
            offset = int(arguments[3]) if call == "pwrite64" else len(node.now())
            node.change(time, Write(offset, _bytes(arguments[1][1:-1])[:result]))
        elif call == "ftruncate":
            node.change(time, int(arguments[1]))
        elif call.endswith("sync"):
            node.syncs.append((time, origin))
            disk.syncs.append((time, node, origin))
        elif call.startswith("rename") and path.parent == last.parent:
            folder.change(time, {path.name: None, last.name: node})
        else:
            if not call.startswith("link"):
                folder.change(time, {path.name: None})
            if call.startswith(("link", "rename")):
                disk.find(last.parent).change(time, {last.name: node})
        self._tick(f"{call} {last}")

    def _tick(self, call):
        self.disk.calls.append(call)
        self.promises.append(self._promise)


def record(folder):
    """The recording of each story, by name."""
    log, recordings, current = folder / "strace.log", {}, None
    options = ["-e", "status=successful", "-e", f"trace={_CALLS}", "-o", log]
    command = [*_STRACE, *options, sys.executable, "-m", "tests.durability.stories", folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    with log.open() as lines:
        for match in filter(None, map(_LINE.fullmatch, lines)):
            call, arguments = match[1], match[2].split(", ")
            if call == "write" and _paths(call, arguments) == [folder / "said"]:
                said = json.loads(_bytes(arguments[1][1:-1]))
                if "story" in said:
                    current = recordings[said["story"]] = Recording(folder / said["story"])
                else:
                    current.hear(said)
            elif current:
                paths = [Path(_text(match[4]))] if match[4] else _paths(call, arguments)
                # A story's databases may be closed only when the next has begun.
                for each in recordings.values():
                    if str(paths[0]).startswith(f"{each.root}/") or paths[0] == each.root:
                        each.enter(call, paths, arguments, int(match[3]))
    log.unlink()
    for each in recordings.values():
        differences = each.disk.image(len(each.promises), KILL).items() ^ _really_in(each.root).items()
        assert not differences, f"A call was missed, on {each.root}: {sorted(dict(differences))}"
    return recordings


def _really_in(root):
    found = {"": None}
    for path in root.rglob("*"):
        if path.is_dir():
            found[f"{path.relative_to(root)}/"] = None
        elif not path.name.endswith("-shm"):
            found[str(path.relative_to(root))] = path.read_bytes()
    return found


def _paths(call, arguments):
    if call.endswith(("at", "at2")):
        pairs = zip(arguments[0:4:2], arguments[1:4:2], strict=False)
        paths = [_named(base) / _text(name[1:-1]) for base, name in pairs if name.startswith('"')]
        # A spare file is linked by its descriptor, which is also given as the folder.
        return [_named(arguments[0]), *paths[1:]] if paths and paths[0].match("/proc/self/fd/*") else paths
    if arguments[0].startswith('"'):
        return [Path(_text(name[1:-1])) for name in arguments if name.startswith('"')]
    return [_named(arguments[0])]


def _named(descriptor):
    """strace shows a descriptor as 3</its/path>."""
    return Path(_text(descriptor.partition("<")[2].rpartition(">")[0]))


def _bytes(escaped):
    return bytes.fromhex(escaped.replace("\\x", ""))


def _text(escaped):
    return _bytes(escaped).decode() if escaped.startswith("\\x") else escaped
