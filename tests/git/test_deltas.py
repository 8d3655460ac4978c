"""Trees that one pack holds several times are stored as deltas. Git itself says whether they are right."""

import random
from itertools import product

import pytest

from notestore.git.pack import ObjectType, PackBuilder
from notestore.git.tree import Tree
from tests.support import git

FOLDERS = ["", "b/", "b/c/"]
# One row ends as another does, and some are too long for one instruction.
NAMES = ["a", "a 100644 x", "x", "é", "m" * 99, "m" * 100, "z" * 200]


class Packed:
    def __init__(self, folder):
        git(folder, "init", "--quiet", "--bare")
        self.folder, self.pack, self.tree, self.files, self.written = folder, PackBuilder(), Tree(), {}, {}

    def put(self, file, text):
        self.files[file] = self.pack.add(ObjectType.BLOB, text.encode())
        self.tree.put(file, self.files[file], None)

    def remove(self, file):
        del self.files[file]
        self.tree.remove(file, None)

    def commit(self):
        self.written[self.tree.write(self.pack)] = dict(self.files)

    def depths(self):
        """Check every tree, and give the length of each chain of deltas."""
        self.pack.write(f"{self.folder}/objects/pack")
        for oid, files in self.written.items():
            rows = git(self.folder, "ls-tree", "-r", "-z", oid).split("\0")[:-1]
            assert {row[53:]: row[12:52] for row in rows} == files
        (index,) = self.folder.glob("objects/pack/*.idx")
        rows = map(str.split, git(self.folder, "verify-pack", "--verbose", index).splitlines())
        return [int(row[5]) for row in rows if len(row) == 7 and row[1] == "tree"]


@pytest.mark.parametrize("seed", range(3))
def test_git_reads_every_tree_as_it_was_written(tmp_path, seed):
    packed, chance = Packed(tmp_path), random.Random(seed)
    for folder, letter in product(FOLDERS, "cdefg"):
        packed.put(folder + letter * 250, "Only a large tree becomes a delta.")
    for _ in range(150):
        for _ in range(chance.choice([1, 1, 1, 2])):
            file = chance.choice(FOLDERS) + chance.choice(NAMES)
            if file in packed.files and chance.random() < 0.5:
                packed.remove(file)
            else:
                packed.put(file, chance.choice("123"))
        packed.commit()
    assert len(packed.depths()) > 50


def test_edits_in_a_wide_folder_store_it_once_in_a_while(tmp_path):
    packed = Packed(tmp_path)
    for number in range(4097):
        packed.put(f"{number:04x}", "old")
    packed.commit()
    # A row has 32 bytes, so 65,536 lie on each side of the first. Git has a short form for that length.
    for number in (2048, 0, 4096, *range(100, 137)):
        packed.put(f"{number:04x}", "new")
        packed.commit()
    assert max(packed.depths()) == 32
    assert len(packed.pack.encoded()[1]) < 3 * 4097 * 32
