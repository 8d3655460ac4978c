import os
import random
import shutil
import sys
import unicodedata
from contextlib import suppress

import pytest

from notestore.sync.scanning import Tree

NAMES = ["a", "b", "é", unicodedata.normalize("NFD", "é"), ".dot"]


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_that_is_told_of_each_change_equals_one_that_is_scanned_afresh(tmp_path, seed):
    chance, tree, before = random.Random(seed), Tree(tmp_path), {}

    def name():
        return "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))

    for step in range(400):
        path, other = tmp_path / (one := name()), tmp_path / (two := name())
        with suppress(OSError):
            match chance.choice(["write"] * 3 + ["rename", "rename", "remove", "link"]):
                case "write":
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text("x" * step)
                case "rename":
                    path.rename(other)
                case "remove":
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                case "link":
                    path.symlink_to("/dev/null/nowhere")
        tree.forget([one, two])
        if chance.random() < 0.5:
            tree.scan()
            (fresh := Tree(tmp_path)).scan()
            assert (tree.files, tree.folders, tree.unusable) == (fresh.files, fresh.folders, fresh.unusable)
            assert {file for file, _ in before.items() ^ fresh.files.items()} <= set(tree.take_changed())
            before = fresh.files


@pytest.mark.usefixtures("hasty")
def test_a_pass_that_is_told_of_a_save_runs_no_more_lines_in_a_larger_folder(folders):
    def lines_run(count):
        vault, lines = folders(top := f"of{count}", folder=top), []
        for number in range(count):
            vault.write(f"{number}.md", f"note {number}")
            os.utime(vault / f"{number}.md", (1000.5, 1000.5))

        def trace(frame, event, argument):
            if "/notestore/sync/" in frame.f_code.co_filename:
                lines.append(event)
                return trace
            return None

        with vault.opened() as opened:
            opened.sync()
            opened.sync_known()
            vault.write("0.md", "saved")
            opened.tree.forget(["0.md"])
            tracer = sys.gettrace()
            sys.settrace(trace)
            try:
                assert opened.sync_known().sent.updated == 1
            finally:
                sys.settrace(tracer)
        return len(lines)

    assert lines_run(500) < lines_run(5) + 300
