import random
import textwrap
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notestore.text.merge import MergeConflict, Merged, folding, merge
from notestore.text.undo import undo_edits
from notestore.text.work_budget import spent
from tests.text.histories import History
from tests.text.regroupings import Regrouping


def note(row):
    """A note from its lines, written in a row with slashes between them."""
    return row.replace("/", "\n") + "\n"


KEEP, DROP = "## Keep/- billing", "## Drop/- fax/- pager/- telex"
ALICE, BOB = "## Alice/role: admin/team: ops/phone: 111", "## Bob/role: admin/team: ops/phone: 222"
TRIP = "We leave on {}. The hotel is booked. Bring a {}."
TABLE = "| item | count |/|---|---|"

# Each has the base, our side, their side and the result.
MERGES = {
    "a heading was added, and a paragraph below it split": (
        "# Steps//Read this first.//Stop the server./Delete the old disk.",
        "# Steps//Read this first.//## Move//Stop the server./Delete the old disk.",
        "# Steps//Read this first.//Stop the server.//Delete the old disk.",
        "# Steps//Read this first.//## Move//Stop the server.//Delete the old disk.",
    ),
    "a heading was removed, and another added above it": (
        "# S//- stop/- copy/- check//## Later//- wipe",
        "# S//- stop/- copy/- check/- wipe",
        "# S//- stop//## Then//- copy/- check//## Later//- wipe",
        "# S//- stop//## Then//- copy/- check/- wipe",
    ),
    "two paragraphs were joined, and the first split": (
        "Stop the server./Copy the data.//Delete the old disk.",
        "Stop the server./Copy the data./Delete the old disk.",
        "Stop the server.//Copy the data.//Delete the old disk.",
        "Stop the server.//Copy the data./Delete the old disk.",
    ),
    "two lines in a row became headings": (
        "Intro/Costs//Dates/Soon",
        "Intro/Costs//## Dates/Soon",
        "Intro/## Costs//Dates/Soon",
        "Intro/## Costs//## Dates/Soon",
    ),
    "two lines were joined at words that the paragraph has twice, and a line put between them": (
        "It shows how much there is, and how/much of it is free.",
        "It shows how much there is, and how much of it is free.",
        "It shows how much there is, and how/very/much of it is free.",
        "It shows how much there is, and how very much of it is free.",
    ),
    "a list was sorted, and an item removed": (
        "- Ann/- Bob/- Eve/- Mia",
        "- Mia/- Eve/- Bob/- Ann",
        "- Ann/- Eve/- Mia",
        "- Mia/- Eve/- Ann",
    ),
    "sections were swapped, and a line added": (
        f"{DROP}/{KEEP}",
        f"{KEEP}/{DROP}",
        f"{DROP}/{KEEP}/- payroll",
        f"{KEEP}/- payroll/{DROP}",
    ),
    "a line was removed, and its section moved": (
        f"{KEEP}/- junk//{DROP}",
        f"{KEEP}//{DROP}",
        f"{DROP}//{KEEP}/- junk",
        f"{DROP}//{KEEP}",
    ),
    "a line was edited, and moved": (
        "Venue: TBD/Budget: 900/Band: none",
        "Venue: the old boathouse/Budget: 900/Band: none",
        "Budget: 900/Band: none/Venue: TBD",
        "Budget: 900/Band: none/Venue: the old boathouse",
    ),
    "a line was edited, and moved to another section": (
        "## Open/Venue: TBD/Band: none/## Done/Budget: 900",
        "## Open/Venue: boathouse/Band: none/## Done/Budget: 900",
        "## Open/Band: none/## Done/Budget: 900/Venue: TBD",
        "## Open/Band: none/## Done/Budget: 900/Venue: boathouse",
    ),
    "a line was moved away, and another added after it": (
        f"{KEEP}/- rent/{DROP}",
        f"{KEEP}/{DROP}/- rent",
        f"{KEEP}/- rent/- payroll/{DROP}",
        f"{KEEP}/- payroll/{DROP}/- rent",
    ),
    "alike records were added at one place": (
        "# Staff",
        f"# Staff/{ALICE}",
        f"# Staff/{BOB}",
        f"# Staff/{ALICE}/{BOB}",
    ),
    "alike task lists were appended": (
        "Plan",
        "Plan//## Ann/- pack/- call/- pay",
        "Plan//## Bob/- pack/- call/- drive",
        "Plan//## Ann/- pack/- call/- pay//## Bob/- pack/- call/- drive",
    ),
    "a section was appended, and a line": (
        "# A/one",
        "# A/one/# B/two",
        "# A/one/more",
        "# A/one/more/# B/two",
    ),
    "two sentences of a line were edited": (
        TRIP.format("Monday", "coat"),
        TRIP.format("Friday", "coat"),
        TRIP.format("Monday", "hat"),
        TRIP.format("Friday", "hat"),
    ),
    "a line without spaces was edited twice": (
        "我们星期一出发。请带外套。",
        "我们星期五出发。请带外套。",
        "我们星期一出发。请带帽子。",
        "我们星期五出发。请带帽子。",
    ),
    "a paragraph was wrapped anew, and a word removed": (
        "The ferry leaves the old/harbour at noon and it/returns by dusk.",
        "On Sundays the ferry leaves/the old harbour at noon/and it returns by dusk.",
        "The ferry leaves the/harbour at noon and it/returns by night.",
        "On Sundays the ferry leaves/the harbour at noon/and it returns by night.",
    ),
    "front matter was removed, and a key added": (
        "---/status: draft/---/Text",
        "Text",
        "---/status: draft/owner: Ann/---/Text",
        "---/owner: Ann/---/Text",
    ),
    "front matter was added twice": (
        "Text",
        "---/a: 1/---/Text",
        "---/b: 2/---/Text",
        "---/a: 1/b: 2/---/Text",
    ),
    "two cells of a row were edited": (
        f"{TABLE}/| tea | 1 |",
        f"{TABLE}/| coffee | 1 |",
        f"{TABLE}/| tea | 2 |",
        f"{TABLE}/| coffee | 2 |",
    ),
    "a fence was moved, and a line added to it": (
        "Intro//```sh/ls/# all/```//Outro",
        "Intro//Outro//```sh/ls/# all/```",
        "Intro//```sh/ls/# all/pwd/```//Outro",
        "Intro//Outro//```sh/ls/# all/pwd/```",
    ),
    "a nested list was sorted, and extended": (
        "- pears/  - red/- apples/  - green",
        "- apples/  - green/- pears/  - red",
        "- pears/  - red/  - ripe/- apples/  - green",
        "- apples/  - green/- pears/  - red/  - ripe",
    ),
    "a heading was renamed, and a line added": (
        f"{KEEP}/{DROP}",
        f"{KEEP}/## Cancel/- fax/- pager/- telex",
        f"{KEEP}/{DROP}/- modem",
        f"{KEEP}/## Cancel/- fax/- pager/- telex/- modem",
    ),
    "underlined sections were swapped": (
        "One/---/first//Two/---/second",
        "Two/---/second//One/---/first",
        "One/---/first//more//Two/---/second",
        "Two/---/second//One/---/first//more",
    ),
    "a task was ticked, and reworded": (
        "- [ ] call Bob",
        "- [x] call Bob",
        "- [ ] phone Bob",
        "- [x] phone Bob",
    ),
    "steps were renumbered, and one reworded": (
        "1. Wash the cups/2. Rinse the cups/3. Dry the cups",
        "1. Wash the cups/2. Dry the cups",
        "1. Wash the cups/2. Rinse the cups/3. Dry the cups slowly",
        "1. Wash the cups/2. Dry the cups slowly",
    ),
    "functions were swapped, and the last extended": (
        "```/def b():/  y()//def a():/  x()/```",
        "```/def a():/  x()//def b():/  y()/```",
        "```/def b():/  y()//def a():/  x()/  w()/```",
        "```/def a():/  x()/  w()//def b():/  y()/```",
    ),
    "each added a function": (
        "```/a()/```",
        "```/a()//b()/```",
        "```/a()//c()/```",
        "```/a()//b()//c()/```",
    ),
    "both made the same change": ("a/b/c", "A/b/new/c", "a/b/new/c", "A/b/new/c"),
}


@pytest.mark.parametrize("rows", MERGES.values(), ids=MERGES.keys())
def test_two_edits_merge_when(rows):
    *versions, result = map(note, rows)
    merged = merge(*versions)
    assert (merged.text, merged.conflicts) == (result, [])


@pytest.mark.parametrize("rows", MERGES.values(), ids=MERGES.keys())
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text[:-1],
    ],
    ids=["CR", "CRLF", "BOM", "no final newline"],
)
def test_a_file_merges_however_it_was_saved(rows, saved):
    *versions, result = (saved(note(row)) for row in rows)
    merged = merge(*versions)
    assert (merged.text, merged.conflicts) == (result, [])


def test_a_change_of_line_ends_is_an_edit_like_another():
    assert merge("a\nb\n", "a\r\nb\r\n", "a\nb\nc\n").text == "a\r\nb\r\nc\r\n"
    assert merge("a\rb\r", "a\nb\n", "a\rb\rc\r").text == "a\nb\nc\n"
    assert merge("a", "a\rb\r", "A\r").text == "A\rb\r"


CONFLICTS = {
    "the same word": ("we meet on Monday", "we meet on Friday", "we meet on Sunday"),
    "touching words": ("a small red car here", "a big red car here", "a small blue car here"),
    "one date": ("due 2024-01-05 now", "due 2024-02-05 now", "due 2024-01-30 now"),
    "one line of code": ("```/f(a, b, c)/```", "```/f(x, b, c)/```", "```/f(a, b, z)/```"),
    "one cell": tuple(f"{TABLE}/| {cell} | 1 |" for cell in ("a b c", "x b c", "a b z")),
    "one key": tuple(f"---/title: {title}/---" for title in ("a b c", "x b c", "a b z")),
    "one key of several lines": tuple(f"---/tags:/{tags}/---" for tags in ("- a", "- x/- a", "- a/- z")),
    "one new key": ("---/a: 1/---", "---/b: 2/a: 1/---", "---/a: 1/b: 3/---"),
    "a removed section": (f"{KEEP}/{DROP}", KEEP, f"{KEEP}/{DROP}/- modem"),
    "a removed fence": ("a/```/ls/```", "a", "a/```/ls/pwd/```"),
    "a table's columns": (f"{TABLE}/| a | 1 |", "| item |/|---|/| a |", f"{TABLE}/| a | 1 |/| b | 2 |"),
    "one more of equal lines": ("tea 2/tea 2", "tea 2/tea 2/tea 2", "tea 2/tea 2/tea 2"),
    "one less of equal lines": ("h/x/x/x", "h/x/x", "H/x/x"),
    "a record that was replaced": (ALICE, ALICE.replace("admin", "guest"), BOB),
    "the order": ("- a/- b/- c", "- b/- a/- c", "- a/- c/- b"),
    "two items, each put under the other": ("- a/- b", "- a/  - b", "- b/  - a"),
    "a sentence that was moved along its line, and removed": (
        "One is first. Bad claim added. Three is third here. Four is last here.",
        "One is first. Three is third here. Four is last here.",
        "One is first. Three is third here. Four is last here. Bad claim added.",
    ),
    "swapped columns, and a new row": (
        "| min | max |/|-|-|/| 1 | 9 |",
        "| max | min |/|-|-|/| 9 | 1 |",
        "| min | max |/|-|-|/| 1 | 9 |/| 3 | 7 |",
    ),
    "swapped columns, and an edited cell": (
        "| n | min | max |/|-|-|-|/| x | 1 | 1 |",
        "| n | max | min |/|-|-|-|/| x | 1 | 1 |",
        "| n | min | max |/|-|-|-|/| x | 1 | 5 |",
    ),
    "a key that was renamed to a new one": (
        "---/status: open/a: 1/---",
        "---/state: open/a: 1/---",
        "---/status: open/a: 1/state: CA/---",
    ),
    "the level of headings, and one among them": (
        "# T/### A/a/### B/b",
        "# T/## A/a/## B/b",
        "# T/### A/a/### N/n/### B/b",
    ),
    "a new heading, and a line among those it takes": (
        "## A/a//b1//b2",
        "## A/a//## B/b1//b2",
        "## A/a//b1//new//b2",
    ),
    "swapped captions, and a paragraph under the last": (
        "Drop://- fax//Keep://- billing",
        "Keep://- billing//Drop://- fax",
        "Drop://- fax//Keep://- billing//Also payroll.",
    ),
    "code that was put under another line": (
        "```/if a:/  x()/  y()/```",
        "```/if a:/  x()/if b:/  y()/```",
        "```/if a:/  x()/  y()/  z()/```",
    ),
    "a sentence that was split off": (
        "Keep this. Remove that sentence.",
        "Keep this.",
        "Keep this.//Remove that sentence.",
    ),
}


@pytest.mark.parametrize("rows", CONFLICTS.values(), ids=CONFLICTS.keys())
def test_two_edits_conflict_over(rows):
    base, ours, theirs = map(note, rows)
    assert merge(base, ours, theirs).conflicts
    assert merge(base, theirs, ours).conflicts


@pytest.mark.parametrize("name", [name for name in CONFLICTS if "columns" in name])
def test_a_change_of_columns_is_no_lone_edit(name, monkeypatch):
    monkeypatch.setattr("notestore.text.merge._MANY_LINES", 0)
    assert merge(*(note(f"one//two//{row}//end") for row in CONFLICTS[name])).conflicts


def test_preferring_a_side_replaces_only_the_words_in_conflict():
    base, ours, theirs = (
        TRIP.format(*words) for words in [("Monday", "coat"), ("Friday", "coat"), ("Sunday", "hat")]
    )
    assert merge(base, ours, theirs).text == TRIP.format("Friday", "hat")
    assert merge(base, ours, theirs, prefer="theirs").text == TRIP.format("Sunday", "hat")


def test_each_conflict_has_its_lines_and_its_own_choice():
    versions = [note(row) for row in ("day: 1/x/room: 1", "day: 2/x/room: 2", "new/day: 3/x/room: 3")]
    merged = merge(*versions, prefer=["theirs", "ours"])
    assert merged.text == note("new/day: 3/x/room: 2")
    assert merged.conflicts == [
        MergeConflict("day: 1\n", "day: 2\n", "day: 3\n", 1, 1, 2),
        MergeConflict("room: 1\n", "room: 2\n", "room: 3\n", 3, 3, 4),
    ]


def test_a_merge_of_a_long_note_works_only_on_what_changed():
    base = "".join(f"line {number}\n" for number in range(21_000))
    ours, theirs = base.replace("line 9000\n", "line 9000 edited\n"), f"first\n{base}last\n"
    start = spent()
    merged = merge(base, ours, theirs)
    assert (merged.text, merged.conflicts) == (f"first\n{ours}last\n", [])
    assert spent() - start < 21_000


def test_a_heading_inside_an_unchanged_passage_causes_no_conflict():
    def items(name):
        return "".join(f"- {name} {number}\n" for number in range(200))

    base = f"# Index\n{items('intro')}## Topics\n### A\n{items('a')}### B\n{items('b')}### C\n- c\n"
    ours, theirs = base.replace("- b 199\n", ""), base + "- d\n"
    merged = merge(base, ours, theirs)
    assert (merged.text, merged.conflicts) == (ours + "- d\n", [])


def test_long_sections_are_swapped_without_reading_their_lines():
    one, two = ("".join([f"# {name}\n", *(f"{name} {n}\n" for n in range(40_000))]) for name in "ab")
    edited = one.replace("a 9000\n", "a 9000 edited\n")
    start = spent()
    merged = merge(one + two, two + one, edited + two)
    assert (merged.text, merged.conflicts) == (two + edited, [])
    assert spent() - start < 80_000


def test_edits_all_through_a_long_note_cost_little_and_a_conflict_keeps_its_line():
    def version(edits):
        return "".join(f"line {n}{edits.get(n % 20, '')}{edits.get(-n, '')}\n" for n in range(1, 20_000))

    theirs = {13: " theirs", -15_007: " B"}
    ours = {3: " ours", -500: "\nan added line", -15_007: " A"}
    start = spent()
    merged = merge(version({}), version(ours), version(theirs))
    assert merged.text == version(theirs | ours)
    lines = (f"line 15007{end}\n" for end in ("", " A", " B"))
    assert merged.conflicts == [MergeConflict(*lines, 15_007, 15_008, 15_007)]
    assert spent() - start < 200_000


@pytest.mark.parametrize("space", [" ", "，"])
def test_a_very_long_line_is_read_only_near_its_edits(space):
    def version(edits):
        return space.join(edits.get(n, f"w{n}") for n in range(100_000))

    ours, theirs = {5: "ours", 50_000: "one"}, {50_003: "other", 99_990: "theirs"}
    start = spent()
    merged = merge(version({}), version(ours), version(theirs))
    assert (merged.text, merged.conflicts) == (version(ours | theirs), [])
    assert spent() - start < 100_000
    (conflict,) = merge(version({}), version(ours), version({50_000: "two"})).conflicts
    assert conflict.ours == version(ours) + "\n"


def test_applying_lone_edits_first_undoes_no_history_wrongly(monkeypatch, long):
    monkeypatch.setattr("notestore.text.merge._MANY_LINES", 0)
    for seed in range(10_000) if long else [*range(400), 727]:
        history = History(seed)
        undone = undo_edits(history.versions, history.chosen)
        assert history.verdict(undone.text, undone.conflicts) != "wrong", f"History({seed})"


def test_lines_keep_their_order_where_the_doubt_is_which_new_heading_another_is_under():
    base = "Pack boots.//Book the ferry."
    merged = merge(*map(note, (base, f"# Trip//{base}", "Pack boots.//## Travel//Book the ferry.")))
    assert merged.text == note("# Trip//Pack boots.//## Travel//Book the ferry.")
    assert [(each.theirs, each.has_choice) for each in merged.conflicts] == [("## Travel\n", False)]


# Each has the base, one side, the other side, and the only result that may come without a conflict.
NEVER_WRONG = {
    "a fence was split, and a line appended": (
        "```/build/test/deploy/```",
        "```/build/test/```/Then:/```/deploy/```",
        "```/build/test/deploy/notify/```",
        "```/build/test/```/Then:/```/deploy/notify/```",
    ),
    "a fence was split by both": (
        "```/build/test/pack/deploy/ping/```",
        "```/build/test/```/Last:/```/pack/deploy/ping/```",
        "```/build/```/Next:/```/test/pack/deploy/ping/```",
        "```/build/```/Next:/```/test/```/Last:/```/pack/deploy/ping/```",
    ),
    "a fence was split, and a paragraph put before it": (
        "Intro.//```/build/test/deploy/```",
        "Intro.//```/build/```//Then://```/test/deploy/```",
        "Intro.//Log in.//```/build/test/deploy/```",
        "Intro.//Log in.//```/build/```//Then://```/test/deploy/```",
    ),
    "a list was indented less, and gained an item": (
        "- Fruit/    - apples",
        "- Fruit/  - apples",
        "- Fruit/    - apples/    - pears",
        "- Fruit/  - apples/  - pears",
    ),
    "a list was numbered, and an item gained a child": (
        "- Fruit/- Tools",
        "1. Fruit/2. Tools",
        "- Fruit/  - apples/- Tools",
        "1. Fruit/   - apples/2. Tools",
    ),
    "a line was split by a heading, and a paragraph appended": (
        "It fails on large files. Use rsync.",
        "It fails on large files.//## Fix//Use rsync.",
        "It fails on large files. Use rsync.//That is all.",
        "It fails on large files.//## Fix//Use rsync.//That is all.",
    ),
    "two paragraphs became one line, and a line was put between them": (
        "Is it up?//Visit the status page to see.",
        "Is it up? Visit the status page to see.",
        "Is it up?/Ask first.//Visit the status page to see.",
        "Is it up?/Ask first. Visit the status page to see.",
    ),
    "a paragraph was wrapped anew, and quoted": (
        "One two three four/five six.",
        "One two three/four five six.",
        "> One two three four/> five six.",
        "> One two three/> four five six.",
    ),
    "math blocks were joined, and one gained a line": (
        "$$/a = b/$$//$$/c = d/e = f/$$",
        "$$/a = b/c = d/e = f/$$",
        "$$/a = b/x = y/$$//$$/c = d/e = f/$$",
        "$$/a = b/x = y/c = d/e = f/$$",
    ),
    "a callout was removed, and gained a line": (
        "Intro.//> [!tip] Safe/> apples//End.",
        "Intro.//End.",
        "Intro.//> [!tip] Safe/> apples/> pears//End.",
        None,
    ),
    "indented code was fenced, and gained a line": (
        "Run://    make build/    make test",
        "Run://```/make build/make test/```",
        "Run://    make build/    make clean/    make test",
        "Run://```/make build/make clean/make test/```",
    ),
    "a numbered list was split, and gained an item": (
        "1. Stop it/2. Copy files",
        "1. Stop it//Then://1. Copy files",
        "1. Stop it/2. Copy files/3. Start again",
        "1. Stop it//Then://1. Copy files/3. Start again",
    ),
    "a paragraph was split and went on, and a fence was put after it": (
        "Stash it. The/rest stays.//Thanks.",
        "Stash it. The/rest stays.//```/git stash/```//Thanks.",
        "Stash it.//The/rest stays./So it goes.//Thanks.",
        "Stash it.//The/rest stays./So it goes.//```/git stash/```//Thanks.",
    ),
    "a numbered item was indented, and the one before it removed": (
        "1. Pack/   1. Boots/2. Tent",
        "1. Pack/   1. Boots/   2. Tent",
        "1. Pack/2. Tent",
        "1. Pack/   1. Tent",
    ),
    "a quoted table's columns were swapped, and a row added": (
        "> | a | b |/> |---|---|/> | 1 | 2 |",
        "> | b | a |/> |---|---|/> | 2 | 1 |",
        "> | a | b |/> |---|---|/> | 1 | 2 |/> | 3 | 4 |",
        "> | b | a |/> |---|---|/> | 2 | 1 |/> | 4 | 3 |",
    ),
    "an empty fence gained a line, and another fence took its language": (
        "Try://```bash/```//Thanks.",
        "Try://```bash/curl it/```//Thanks.",
        "Try://```text/```//Or://```bash/wget it/```//Thanks.",
        "Try://```text/curl it/```//Or://```bash/wget it/```//Thanks.",
    ),
    "both defined one footnote": (
        "Tea is hot.//Ice is cold.",
        "Tea is hot.[^1]//Ice is cold.//[^1]: Usually.",
        "Tea is hot.//Ice is cold.[^1]//[^1]: Always.",
        None,
    ),
}


@pytest.mark.parametrize("rows", NEVER_WRONG.values(), ids=NEVER_WRONG.keys())
def test_the_result_is_right_or_a_conflict_when(rows):
    base, one, other = map(note, rows[:3])
    for merged in (merge(base, one, other), merge(base, other, one)):
        assert merged.conflicts or (rows[3] and merged.text == note(rows[3]))


HARD_REGROUPINGS = [1_099, 2_637, 4_035, 7_924, 8_009, 11_529]


@pytest.mark.parametrize("moves", [False, True])
def test_regrouping_lines_gives_the_right_text_or_a_conflict(moves, long):
    seeds, clean = range(25_000 if long else 1_000), 0
    for seed in [*seeds, *HARD_REGROUPINGS]:
        edits = Regrouping(seed, moves=moves)
        base, ours, theirs, both = (edits.text(*sides) for sides in ((), (0,), (1,), (0, 1)))
        for merged, right in ((merge(base, ours, theirs), both), (merge(ours, base, both), theirs)):
            assert merged.conflicts or merged.text == right, f"Regrouping({seed}, {moves=})"
            clean += not merged.conflicts
    assert clean > 0.85 * 2 * len(seeds)


def test_folding_shared_passages_changes_no_result(monkeypatch):
    histories = [each for each in map(History, range(500)) if each.apart and 1 in each.chosen]
    triples = [(each.versions[1], each.versions[0], each.versions[2]) for each in histories]
    monkeypatch.setattr(folding, "_SHORTEST_FOLD", 10**9)
    unfolded = [merge(*each) for each in triples]
    monkeypatch.setattr(folding, "_SHORTEST_FOLD", 40)
    monkeypatch.setattr(folding, "_PROBE_CHARS", 40)
    assert (
        sum(any(isinstance(line, folding.Folded) for line in folding.fold(*each)[0]) for each in triples) > 50
    )
    for versions, expected in zip(triples, unfolded, strict=True):
        merged = merge(*versions)
        assert merged.text == expected.text or merged.conflicts or expected.conflicts


@pytest.mark.parametrize("at", range(0, 60, 7))
def test_a_word_removed_from_a_wrapped_paragraph_stays_out(at):
    words = [f"word{number}" for number in range(60)]
    without = [*words[:at], *words[at + 1 :]]
    base, ours = (textwrap.fill(" ".join(each), 40) + "\n" for each in (words, without))
    merged = merge(base, ours, textwrap.fill(" ".join([*words, "end"]), 55) + "\n")
    assert (merged.text.split(), merged.conflicts) == ([*without, "end"], [])


LINES = [
    "",
    "",
    "# A",
    "## B",
    "- x",
    "  - y",
    "- x y z",
    "a b c",
    "a b",
    "```",
    "---",
    "k: v",
    "| a | b |",
    "|-|-|",
]
texts = st.lists(st.sampled_from([*LINES, "===", "    code", "c\r", " "]), max_size=9).map("\n".join)


@settings(derandomize=True, deadline=None, max_examples=1000)
@given(texts, texts, texts, st.sampled_from(["ours", "theirs", ["theirs", "ours"]]))
def test_any_three_texts_merge_without_losing_or_inventing_a_word(base, ours, theirs, prefer):
    merged = merge(base, ours, theirs, prefer=prefer)
    old, one, other, result = (
        Counter(filter(str.isalnum, text.split())) for text in (base, ours, theirs, merged.text)
    )
    assert set(result) <= {*one, *other}
    if not merged.conflicts:
        assert all(result[word] >= count for word, count in (one | other).items() if word not in old)
        assert result <= one + other


REPEATED = {
    "a row": ["| | | |"],
    "a task": ["- [ ] water"],
    "a paragraph": ["same words here", *[""] * 30],
    "a day": ["## Day", "", "- [ ] run", "- [ ] read a chapter", "", "Notes: none", ""],
    "a long template": [*(f"line {number} of the weekly report" for number in range(40)), ""],
}


@pytest.mark.parametrize("size", [300, 3000, 9000])
@pytest.mark.parametrize("unit", REPEATED.values(), ids=REPEATED)
def test_among_equal_parts_each_edit_stays_in_the_one_where_it_was_made(unit, size):
    lines = ["top", "", *unit * (size // len("\n".join(unit)) + 2), "", "bottom"]
    filled, chance = [at for at, line in enumerate(lines) if line], random.Random(size)
    conflicted = 0
    for _ in range(8):
        writers = {at: chance.randrange(2) for at in (0, len(lines) - 1, *chance.sample(filled, 4))}
        base, ours, theirs, both = (
            "".join(
                f"{line} done {at}\n" if writers.get(at) in sides else f"{line}\n"
                for at, line in enumerate(lines)
            )
            for sides in ((), (0,), (1,), (0, 1))
        )
        merged = merge(base, ours, theirs)
        assert merged.conflicts or merged.text == both
        conflicted += bool(merged.conflicts)
    # A day whose heading was edited may be another day.
    assert conflicted <= 2 * ("## Day" in unit)


def test_a_long_row_of_equal_lines_loses_none():
    fences = "```\n" * 2002
    assert merge(f"a\n{fences}y\n", f"b\n{fences}y\n", f"a\n{fences}z\n") == Merged(f"b\n{fences}z\n", [])


def test_an_edit_of_an_equal_line_conflicts_where_the_other_side_has_shifted_them():
    task = "- [ ] water\n"
    shifted = f"{task}- [x] water\n{task * 5}- [x] water\n{task}"
    assert merge(task * 10, shifted, f"{task * 4}- [ ] water twice\n{task * 5}").conflicts


@pytest.mark.parametrize("prefer", ["ours", "theirs", ["theirs"]])
def test_a_note_with_too_many_lines_to_read_conflicts_as_a_whole(prefer):
    half = "x\n" * 80_000
    base, ours, theirs = f"a\n{half * 2}y\n", f"b\n{half * 2}z\n", f"a\n{half}k\n{half}y\n"
    whole = MergeConflict(base, ours, theirs, 1, 1, 1)
    assert merge(base, ours, theirs, prefer=prefer) == Merged(ours if prefer == "ours" else theirs, [whole])


def with_words(lines, places):
    return "".join(f"{line} done{at}\n" if at in places else f"{line}\n" for at, line in enumerate(lines))


@pytest.mark.parametrize("top", [["## Day", ""], []], ids=["sections", "lists"])
def test_equal_parts_keep_their_order_when_a_later_one_is_edited_less(top):
    lines = [*top, "- [ ] run", "- [ ] read", "- [ ] sleep", ""] * 4
    run, day = len(top), len(top) + 4
    ours, theirs = {run + 2}, {run, run + 1, run + day}
    base, one, other, both = (with_words(lines, each) for each in ((), ours, theirs, ours | theirs))
    assert merge(base, one, other) == Merged(both, [])
    assert undo_edits([one, base, other], {1}).text == both


def test_a_long_line_that_repeats_itself_keeps_each_edit_in_its_own_copy():
    chance = random.Random(1)
    words = [f"w{chance.randrange(10**5)}" for _ in range(1500)] * 5
    for _ in range(20):
        places = chance.sample(range(0, len(words), 4), 4)
        base, ours, theirs, both = (
            " ".join(f"new{at}" if at in edited else word for at, word in enumerate(words)) + "\n"
            for edited in ((), places[:2], places[2:], places)
        )
        assert merge(base, ours, theirs) == Merged(both, [])


MARKED = {
    "r": "- [ ] run",
    "R": "- [x] run",
    "e": "- [ ] run far",
    "s": "- [ ] sleep",
    "S": "- [x] sleep",
    "n": "- new",
    "o": "- other",
}


@pytest.mark.parametrize(
    "versions",
    [
        pytest.param("rrrrrr rrrrR rrrerr", id="an edit, where one is ticked and one removed"),
        pytest.param("rrr rR rRr", id="a tick that may be the same tick"),
        pytest.param("rrrrr rnrRrr rrorrr", id="a new line, where one is ticked and one is new"),
        pytest.param("rsrsrsrs RsrSrsnrs rsrsesrs", id="an edit among lines that alternate"),
    ],
)
def test_nothing_lands_on_the_wrong_one_of_equal_lines_that_have_shifted(versions):
    base, ours, theirs = ("".join(f"{MARKED[mark]}\n" for mark in each) for each in versions.split())
    assert merge(base, ours, theirs).conflicts
    assert merge(base, theirs, ours).conflicts
