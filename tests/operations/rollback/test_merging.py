"""Undoing a run in a note that a person has edited since, through the real rollback."""

import random

import pytest

from notestore.operations.rollback.plan import rollback
from notestore.text.work_budget import spent
from tests.support import Clock


def lines(text):
    return "".join(f"{line}\n" for line in text.split(" / ") if text)


DROP = "## Drop / - fax / - telex / - pager"
ALICE, BOB = (
    f"## {name} / role: admin / team: ops / phone: {n}" for name, n in (("Alice", 111), ("Bob", 222))
)
TRIP = "We leave on {}. The hotel is booked. Bring a {}."
MONDAY, TUESDAY = (f"## {day} / - feed the cat / - water the plants / - {day} post" for day in ("Mon", "Tue"))

# The note at first, after the run, after a person, and after the undo.
HISTORIES = {
    "a sorted list": [
        "- Mia / - Eve / - Bob / - Ann",
        "- Ann / - Bob / - Eve / - Mia",
        "- Ann / - Eve / - Mia",
        "- Mia / - Eve / - Ann",
    ],
    "swapped sections": [
        f"## Keep / - billing / {DROP}",
        f"{DROP} / ## Keep / - billing",
        f"{DROP} / ## Keep / - billing / - payroll",
        f"## Keep / - billing / - payroll / {DROP}",
    ],
    "a line added to a section that moves": [
        f"## Keep / - billing / {DROP}",
        f"## Keep / - billing / - junk / {DROP}",
        f"{DROP} / ## Keep / - billing / - junk",
        f"{DROP} / ## Keep / - billing",
    ],
    "a line removed from a section that moves": [
        f"## Keep / - billing / - payroll / {DROP}",
        f"## Keep / - billing / {DROP}",
        f"{DROP} / ## Keep / - billing",
        f"{DROP} / ## Keep / - billing / - payroll",
    ],
    "a changed line that moves": [
        "Venue: boathouse / Budget: 900 / Band: booked",
        "Venue: TBD / Budget: 900 / Band: booked",
        "Budget: 900 / Band: booked / Venue: TBD",
        "Budget: 900 / Band: booked / Venue: boathouse",
    ],
    "records from one template": [
        f"# People / {ALICE}",
        "# People",
        f"# People / {BOB}",
        f"# People / {ALICE} / {BOB}",
    ],
    "sections with lines in common": [
        "# Week / " + MONDAY,
        "# Week",
        "# Week / " + TUESDAY,
        f"# Week / {MONDAY} / {TUESDAY}",
    ],
    "two words of one line": [
        TRIP.format("Monday", "coat"),
        TRIP.format("Friday", "coat"),
        TRIP.format("Friday", "hat"),
        TRIP.format("Monday", "hat"),
    ],
    "front matter that gains a key": [
        "Body.",
        "--- / tags: junk / --- / Body.",
        "--- / tags: junk / owner: ops / --- / Body.",
        "--- / owner: ops / --- / Body.",
    ],
}


def undone(api, first, by_the_run, by_a_person):
    api.write("n", first)
    api.write("n", by_the_run, 1, run="job")
    api.write("n", by_a_person, 2)
    return api.rollback(run="job", onConflict="skip")["plan"]


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_the_run_goes_and_the_later_edit_stays(api, history, end):
    *texts, right = (lines(each).replace("\n", end) for each in history)
    assert (undone(api, *texts)["conflicts"], api.text("n")) == ([], right)


def test_a_line_among_identical_ones_comes_back_or_conflicts(api):
    line = "paid 10\n"
    plan = undone(api, line * 3, line * 2, line * 3)
    assert plan["conflicts"] or api.text("n") == line * 4


def test_a_long_note_merges(api):
    def note(first, middle, last):
        rows = [f"line {number}\n" for number in range(21_000)]
        rows[0], rows[10_000], rows[-1] = f"top {first}\n", f"middle {middle}\n", f"end {last}\n"
        return "".join(rows)

    undone(api, note("a", "b", "c"), note("a", "junk", "c"), note("A", "junk", "C"))
    assert api.text("n") == note("A", "b", "C")


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("closed", [True, False], ids=["closed", "open"])
@pytest.mark.parametrize("place", ["end", "top", "anywhere"])
def test_a_run_that_takes_turns_with_a_person_is_undone(api, place, closed, end):
    chance, rows = random.Random(0), ["# Log", "- start"]

    def text(rows):
        return end.join(rows) + end * closed

    api.write("log", text(rows))
    for number in range(80):
        who = "person" if number % 2 else "agent"
        if number == 41:
            rows[0] = "# Log of the week"
        else:
            at = {"end": len(rows), "top": 1, "anywhere": chance.randint(1, len(rows))}[place]
            rows.insert(at, f"- {who} {number}")
        api.write("log", text(rows), number + 1, run="job" if who == "agent" else None)
    assert api.rollback(run="job")["plan"]["selected"] == 40
    assert api.text("log") == text([row for row in rows if "agent" not in row])


def take_turns(api, path, turns):
    api.write(path, "# Log\n")
    for number in range(turns):
        api.edit(path, append=f"- agent entry {number}\n", run=path)
        api.edit(path, append=f"- person entry {number}\n")


def test_a_conflict_after_many_turns_names_its_author(api):
    take_turns(api, "log", 20)
    api.with_key("editor").edit("log", 41, expect="agent entry 7", replace="agent entry seven")
    api.edit("log", append="- the end\n")
    (conflict,) = api.rollback(run="log", dryRun=True)["plan"]["conflicts"]
    assert [(edit["label"], edit["revision"]) for edit in conflict["laterEdits"]] == [("editor", 42)]


def test_many_turns_take_less_work_than_a_few_that_are_merged_one_by_one(api, access):
    def work(path, turns):
        take_turns(api, path, turns)
        before = spent()
        rollback(access, run=path, dry_run=True)
        return spent() - before

    assert work("many", 60) < work("few", 15)


class TestWhileAnUndoIsMerging:
    @pytest.fixture
    def clock(self):
        class Interrupting(Clock):
            """Runs a job the next time that it is read, as it is once a reader has its snapshot."""

            job = None

            def __call__(self):
                job, self.job = self.job, None
                if job:
                    job()
                return super().__call__()

        return Interrupting()

    @pytest.fixture(autouse=True)
    def log(self, api):
        take_turns(api, "log", 15)

    def test_the_writer_is_free(self, access):
        def spent_by_the_writer():
            return access.write(lambda draft: spent())

        writer, caller = spent_by_the_writer(), spent()
        assert rollback(access, run="log", reason="r").applied
        assert spent_by_the_writer() - writer < (spent() - caller) / 3

    @pytest.mark.parametrize("run", [None, "log"])
    def test_a_write_is_kept_unless_it_is_the_runs(self, api, store, clock, run):
        unattended = store.unattended(store.workspaces.named("default"))
        clock.job = lambda: api.edit("log", append="- meanwhile\n", run=run)
        rollback(unattended, run="log", reason="r")
        kept = "".join(f"- person entry {number}\n" for number in range(15))
        assert (api.read("log")["revision"], api.text("log")) == (
            33,
            f"# Log\n{kept}" + "- meanwhile\n" * (not run),
        )
