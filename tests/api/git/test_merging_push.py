"""A push to refs/for/main is merged by the server, however far behind the clone is."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from notestore.operations.attachments import store_attachment
from notestore.operations.writing import write
from tests.support import fsck

TRIP = "# Trip\n\nWe leave on Monday. The hotel is booked. Bring a coat.\n"
LONG = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def merging(clone):
    def make(*options):
        mine = clone(*options)
        mine.git("config", "remote.origin.push", "HEAD:refs/for/main")
        return mine

    return make


def check_pulls_cleanly(mine, api, repository):
    mine.pull()
    assert mine.files() == {f"{path}.md": text for path, text in api.notes().items()}
    fsck(repository)


@pytest.mark.parametrize("options", [[], ["--depth=1"], ["--config=push.negotiate=true"]])
def test_edits_to_different_words_of_a_line_merge(api, merging, repository, options):
    api.write("trip", TRIP)
    mine = merging(*options)
    api.write("trip", TRIP.replace("Monday", "Friday"), base=1)
    mine.commit("mine", {"trip.md": TRIP.replace("coat", "hat")})
    assert "trip.md: merged with later edits" in mine.push()
    assert api.text("trip") == "# Trip\n\nWe leave on Friday. The hotel is booked. Bring a hat.\n"
    check_pulls_cleanly(mine, api, repository)


def test_pushes_with_no_pull_between_them_add_each_line_once(api, merging, repository):
    api.write("log", "start\n")
    mine, text = merging(), "start\n"
    for number in range(3):
        api.edit("log", append=f"agent {number}\n")
        mine.commit("mine", {"log.md": (text := f"{text}person {number}\n")})
        mine.push()
    lines = api.text("log").splitlines()
    assert sorted(lines) == [*(f"{who} {n}" for who in ("agent", "person") for n in range(3)), "start"]
    assert "No note changed" in mine.push()
    check_pulls_cleanly(mine, api, repository)


def test_a_clone_that_pushed_and_then_merged_an_older_main_doubles_nothing(api, merging, repository):
    api.write("a", LONG)
    mine = merging()
    api.edit("a", append="agent\n")
    mine.git("fetch")
    mine.commit("first", {"a.md": "person\n" + LONG, "b.md": "b\n"})
    mine.push()
    api.write("a", api.text("a").replace("agent", "robot").replace("person", "human"), base=3)
    api.remove("b", 1)
    mine.git("merge", "--no-edit", "origin/main")
    mine.commit("second", {"a.md": "person\n" + LONG.replace("line 9\n", "") + "agent\n"})
    mine.push()
    assert api.notes() == {"a": "human\n" + LONG.replace("line 9\n", "") + "robot\n"}
    check_pulls_cleanly(mine, api, repository)


def test_a_conflict_that_the_clone_settled_with_an_older_main_is_kept(api, merging):
    api.write("trip", TRIP)
    mine = merging()
    api.write("trip", TRIP.replace("Monday", "Friday"), base=1)
    mine.git("fetch")
    mine.commit("first", {"trip.md": TRIP.replace("coat", "hat")})
    mine.push()
    mine.git("merge", "--no-commit", "--strategy=ours", "origin/main")
    settled = TRIP.replace("Monday", "Sunday").replace("coat", "hat")
    mine.commit("settled", {"trip.md": settled})
    mine.push()
    assert api.text("trip") == settled


def test_an_edit_follows_a_note_that_was_moved_and_leaves_its_successor_alone(api, merging, repository):
    api.write("today", "rain\n")
    mine = merging()
    api.move("today", "archive/monday", 1)
    api.write("today", "rain\n")
    mine.commit("mine", {"today.md": "rain\nthen sun\n"})
    mine.push()
    mine.commit("again", {"today.md": "rain\nthen sun\nand wind\n"})
    mine.push()
    assert api.notes() == {"archive/monday": "rain\nthen sun\nand wind\n", "today": "rain\n"}
    check_pulls_cleanly(mine, api, repository)


def test_a_rename_takes_a_later_edit_along(api, merging, repository):
    note = api.write("old", LONG)["id"]
    mine = merging()
    api.edit("old", append="agent\n")
    mine.commit("rename", {"old.md": None, "new.md": LONG})
    mine.push()
    assert (api.notes(), api.read("new")["id"]) == ({"new": LONG + "agent\n"}, note)
    mine.commit("a new note at the old name", {"old.md": "fresh\n"})
    mine.push()
    mine.commit("edit it", {"old.md": "fresh\nmore\n"})
    mine.push()
    assert api.notes() == {"new": LONG + "agent\n", "old": "fresh\nmore\n"}
    check_pulls_cleanly(mine, api, repository)


def test_what_both_sides_did_alike_is_no_conflict(api, merging):
    for path in ("gone", "edited"):
        api.write(path, f"{path}\n")
    mine = merging()
    api.remove("gone", 1)
    api.write("edited", "same\n", base=1)
    api.write("added", "new\n")
    mine.commit("mine", {"gone.md": None, "edited.md": "same\n", "added.md": "new\n", "own.md": "own\n"})
    assert ": 1 added." in mine.push()
    assert api.notes() == {"added": "new\n", "edited": "same\n", "own": "own\n"}


def test_true_conflicts_are_all_named_and_nothing_is_written(api, access, merging, nothing_written):
    for path in ("trip", "deleted", "edited", "moved"):
        api.write(path, TRIP if path == "trip" else LONG.replace("line", path))
    store_attachment(access, [b"1"], path="a.png", reason="r")
    mine = merging()
    api.with_key("planner").write("trip", TRIP.replace("Monday", "Friday"), base=1, reason="trains")
    api.edit("trip", append="\nPack early.\n")
    api.remove("deleted", 1)
    api.edit("edited", append="more\n")
    api.move("moved", "there", 1)
    api.write("added", "theirs\n")
    store_attachment(access, [b"2"], path="a.png", reason="r", base_revision=1)
    mine.git("mv", "moved.md", "here.md")
    files = {"trip.md": TRIP.replace("Monday", "Sunday"), "deleted.md": "x", "edited.md": None}
    mine.commit("mine", files | {"added.md": "mine\n", "a.png": "3", "harmless.md": "x"})
    with nothing_written():
        output = mine.refused()
    named = dict(re.findall(r"^remote:   - (\S+): (.*?) *$", output, re.MULTILINE))
    assert set(named) == {"trip.md", "deleted.md", "edited.md", "moved.md", "added.md", "a.png"}
    assert re.fullmatch(r"your line 3 was also changed, by planner at \S+: trains", named["trip.md"])


def test_a_history_that_is_not_the_workspaces_is_refused(merging, nothing_written):
    mine = merging()
    mine.git("checkout", "--orphan", "other")
    mine.commit("unrelated", {"a.md": "a"})
    with nothing_written():
        assert "share no history" in mine.refused()


def test_a_clone_that_is_behind_does_not_send_the_history_again(api, access, merging):
    for number in range(150):
        write(access, path=f"old/{number}", content=f"{number}\n", reason="r")
    mine = merging()
    for number in range(100):
        write(access, path=f"new/{number}", content=f"{number}\n", reason="r")
    mine.commit("mine", {"mine.md": "mine\n"})
    assert int(re.search(r"Total (\d+)", mine.push("--progress"))[1]) < 30


def test_twelve_pushes_of_twelve_land_beside_a_busy_writer_of_the_same_note(api, merging, repository):
    api.write("log", "start\n")
    mine, stop = merging(), threading.Event()

    def keep_writing():
        written = []
        while not stop.wait(0.1):
            written.append(f"agent {len(written)}")
            api.edit("log", append=f"{written[-1]}\n")
        return written

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing)
        try:
            for number in range(12):
                mine.commit("mine", {"log.md": mine.files()["log.md"] + f"person {number}\n"})
                mine.push()
                if number % 3 == 2:
                    mine.pull()
        finally:
            stop.set()
    expected = ["start", *writer.result(), *(f"person {number}" for number in range(12))]
    assert sorted(api.text("log").splitlines()) == sorted(expected)
    check_pulls_cleanly(mine, api, repository)


def test_a_key_with_a_folder_sees_only_the_subjects_of_its_folder(api, clone):
    mine = clone()
    mine.commit("dismiss Bob; tell nobody", {"hr/bob.md": "x"})
    mine.commit("announce the party", {"pub/news/party.md": "x"})
    mine.commit("tidy both", {"pub/a.md": "x", "hr/a.md": "x"})
    mine.push()
    public = api.with_key("site", role="read", folder="pub")
    assert {item["reason"] for item in public.activity()} == {"announce the party; tidy both"}
    assert "Bob" not in str(public.history("pub/a")) + str(public.history("pub/a", view="blame"))
    assert api.activity()[0]["reason"] == "dismiss Bob; tell nobody; announce the party; tidy both"


@pytest.mark.parametrize("seed", range(2))
def test_every_line_ends_up_once_in_the_note_that_it_was_added_to(api, merging, repository, long, seed):
    """Both sides add notes, lines and new names at random, and the server also reuses the names it frees."""
    random, lines, mine = Random(seed), {}, merging()

    def start(title):
        lines[title] = [f"{title} opening {number}" for number in range(12)]
        return f"{title}\n" + "".join(f"{line}\n" for line in lines[title])

    def line_for(text, step):
        lines[text.partition("\n")[0]].append(line := f"line{step}")
        return f"{line}\n"

    for step in range(400 if long else 50):
        action = random.choice(["add", "append", "append", "append", "rename", "rename"])
        if random.random() < 0.5:
            path = random.choice(api.paths() or [None])
            note = path and api.read(path)
            if action == "add" or not note:
                api.write(f"agent{step}", start(f"movable{step}"))
            elif action == "append":
                api.edit(path, append=line_for(note["content"], step))
            elif note["content"].startswith("movable"):
                api.move(path, f"moved{step}", note["revision"])
                api.write(path, start(f"movable{step}"))
            continue
        file, text = random.choice(list(mine.files().items()) or [(None, None)])
        if action == "add" or not file:
            files = {f"person{step}.md": start(f"{random.choice(['movable', 'own'])}{step}")}
        elif action == "rename" and text.startswith("own"):
            files = {file: None, f"renamed{step}.md": text}
        else:
            files = {file: text + line_for(text, step)}
        mine.commit("mine", files)
        if random.random() < 0.7:
            mine.push()
            if random.random() < 0.2:
                mine.pull()
    mine.push()
    notes = (text.splitlines() for text in api.notes().values())
    assert sorted((title, sorted(rest)) for title, *rest in notes) == sorted(
        (title, sorted(each)) for title, each in lines.items()
    )
    check_pulls_cleanly(mine, api, repository)
