import random
import re
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from notestore.errors import Busy
from tests.library.serving import once
from tests.support import git
from tests.sync.folders import did_nothing
from tests.sync.killing import killed_pass

pytestmark = pytest.mark.usefixtures("hasty")


def text(name):
    return "".join(f"{name} paragraph {number} says a few things.\n\n" for number in range(5))


@pytest.mark.parametrize("plain_disk", [False, True], ids=["exchanging", "plain"])
def test_the_pass_after_a_kill_finishes_the_job_and_doubles_nothing(folders, api, network, long, plain_disk):
    names = ("sent", "received", "merged", "clash", "renamed", "moved", "removed", "deleted")
    for point in count(0 if long else 4 * plain_disk, 1 if long else 9):
        there = api.with_key("laptop", folder=(top := f"at{point}"))
        vault = folders(top, there.key)
        for name in names:
            vault.write(f"{name}.md", text(name))
        vault.sync()
        for name in ("sent", "merged"):
            vault.write(f"{name}.md", text(name) + "mine\n")
        for name in ("received", "merged"):
            api.write(f"{top}/{name}", "theirs\n\n" + text(name), 1)
        vault.write("clash.md", "my words\n")
        api.write(f"{top}/clash", "their words\n", 1)
        vault.move("renamed.md", "a/renamed.md")
        api.move(f"{top}/moved", f"{top}/b/moved", 1)
        (vault / "removed.md").unlink()
        api.remove(f"{top}/deleted", 1)
        vault.write("new.md", "new here\n")
        api.write(f"{top}/arrived", "new there\n")

        if not killed_pass(vault.root, network.url, there.key, point, plain_disk=plain_disk):
            break
        # Both sides go on, so that a base that is out of date would show.
        expected = {}
        for name in ("sent", "received", "merged"):
            before = "theirs\n\n" * (name != "sent") + text(name) + "mine\n" * (name != "received")
            expected[f"{name}.md"] = before.replace("1 says", "1 tells")
            if (vault / f"{name}.md").exists():
                vault.write(f"{name}.md", vault.files()[f"{name}.md"] + "later\n")
                expected[f"{name}.md"] += "later\n"
            note = api.read(f"{top}/{name}")
            api.edit(f"{top}/{name}", note["revision"], expect="1 says", replace="1 tells")
        vault.sync()

        files = vault.files()
        assert {f"{path.removeprefix(f'{top}/')}.md": each for path, each in there.notes().items()} == files
        assert [files.pop(name) for name in list(files) if "conflict" in name] == ["my words\n"], point
        assert files == expected | {
            "clash.md": "their words\n",
            "a/renamed.md": text("renamed"),
            "b/moved.md": text("moved"),
            "new.md": "new here\n",
            "arrived.md": "new there\n",
        }, point
        assert [row["op"] for row in api.history(f"{top}/a/renamed")["revisions"]] == ["move", "add"]
    assert point > 40


def words(content):
    return re.findall(r"w\d+", content)


class Writers:
    """Edits at random. Every word is new, and `standing` has those that nobody has taken away."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.standing = set()
        self._numbers = count()

    def act(self, files, write, move, delete):
        name = self.random.choice(sorted(files)) if files else None
        free = f"{self.random.choice(['', 'a/', 'a/b/'])}n{self.random.randrange(12)}.md"
        match self.random.choice(["edit"] * 5 + ["create", "create", "move", "delete"]) if name else "create":
            case "create" if free not in files:
                write(free, "".join(self._line() for _ in range(4)))
            case "move" if free not in files:
                move(name, free)
            case "delete":
                self.standing -= set(words(files[name]))
                delete(name)
            case _:
                lines = files[name].splitlines(keepends=True)
                start = self.random.randrange(len(lines) + 1)
                end = start + self.random.randrange(2)
                self.standing -= set(words("".join(lines[start:end])))
                lines[start:end] = [self._line()]
                write(name, "".join(lines))

    def _line(self):
        made = [f"w{next(self._numbers)}" for _ in range(3)]
        self.standing.update(made)
        return " ".join(made) + "\n"


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(20 if metafunc.config.getoption("--long") else 2))


def test_two_folders_and_a_writer_end_the_same_through_kills_and_cuts(
    folders, api, key, network, repository, seed
):
    writers, seen = Writers(seed), set()
    chance = writers.random
    both = [folders("one", remote=True), folders("two", remote=True)]

    def revision(name):
        return next((item["revision"] for item in api.items() if f"{item['path']}.md" == name), None)

    def notes():
        return {f"{path}.md": content for path, content in api.notes().items()}

    for _ in range(200):
        folder = chance.choice(both)
        match chance.choice(["disk"] * 8 + ["api"] * 4 + ["pass"] * 3 + ["kill", "cut", "cut"]):
            case "disk":
                writers.act(
                    folder.files(), folder.write, folder.move, lambda name, at=folder: (at / name).unlink()
                )
            case "api":
                writers.act(
                    notes(),
                    lambda name, content: api.write(name, content, revision(name)),
                    lambda name, to: api.move(name, to, revision(name)),
                    lambda name: api.remove(name, revision(name)),
                )
            case "pass":
                seen.update(*map(words, folder.files().values()))
                folder.sync(force=True)
            case "kill":
                killed_pass(
                    folder.root, network.url, key, chance.randrange(70), plain_disk=chance.random() < 0.3
                )
            case "cut":
                pieces, last = count(), chance.randrange(8)
                way = chance.choice(["on_request", "on_reply"])
                setattr(network, way, once(lambda piece, pieces=pieces, last=last: next(pieces) == last))
                with suppress(Busy):
                    folder.attempt(force=True)
                setattr(network, way, lambda piece: False)
    for folder in both * 2:
        folder.sync(force=True)

    assert all(did_nothing(folder.sync()) for folder in both)
    assert both[0].files() == both[1].files() == (final := notes())
    assert writers.standing - set(words("".join(final.values()))) == set()
    assert seen - set(words(git(repository, "log", "-p", "--format=", "main"))) == set()
    assert [name for name, content in final.items() if max(Counter(words(content)).values()) > 1] == []
