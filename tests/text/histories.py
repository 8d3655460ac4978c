"""Histories of a note whose right undo is known by construction. Nothing here compares texts.

Every section, block, line and word has a hidden identity, and every edit names what it changes by
identity. So the note without one writer's edits is the first note with only the others' edits replayed.
"""

import random
import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, count
from pathlib import Path

# From the Analects, Natsume Soseki's I Am a Cat, and the Universal Declaration of Human Rights.
UNSPACED = {
    2: "學而時習之不亦說乎有朋自遠方來不亦樂乎人不知而不慍不亦君子乎"
    "溫故而知新可以為師矣學而不思則罔思而不學則殆"
    "人人生而自由在尊严和权利上一律平等他们赋有理性和良心并应以兄弟关系的精神相对待",
    4: "吾輩は猫である名前はまだ無いどこで生れたかとんと見当がつかぬ"
    "何でも薄暗いじめじめした所でニャーニャー泣いていた"
    "事だけは記憶している吾輩はここで始めて人間というものを見た",
    5: "มนุษย์ทั้งหลายเกิดมามีอิสระและเสมอภาคกันในเกียรติศักดิ์และสิทธิ"
    "ต่างมีเหตุผลและมโนธรรมและควรปฏิบัติต่อกันด้วยเจตนารมณ์แห่งภราดรภาพ",
}
ACTIONS = ["insert"] * 3 + ["reword"] * 4 + ["delete", "move"] * 2 + ["sort", "rename", "record"]
PLAIN_BLOCKS = ("list", "paragraph", "record")
TEMPLATES = [
    [("role:", "admin editor guest"), ("team:", "ops sales legal"), ("phone:", "")],
    [("- [ ] Review the", "budget agenda"), ("- [ ] Send the", "minutes"), ("- [ ] Call extension", "")],
]


@cache
def sentences():
    """Real prose: a sample of the project's manual, kept apart so that editing it changes no history."""
    return [line.split() for line in Path(__file__).with_name("sentences.txt").read_text().splitlines()]


@dataclass
class Note:
    """Parts by identity: 0 is the note, then sections, blocks, lines and words."""

    kind: dict = field(default_factory=lambda: {0: "note"})
    text: dict = field(default_factory=dict)
    children: dict = field(default_factory=lambda: {0: []})
    parent: dict = field(default_factory=dict)
    title: dict = field(default_factory=dict)
    space: str = " "
    stranded: set = field(default_factory=set)
    """What a replayed edit had no place for. While there is any, only a conflict is right."""

    def copy(self):
        children = {part: list(parts) for part, parts in self.children.items()}
        parent, text = dict(self.parent), dict(self.text)
        return replace(self, children=children, parent=parent, text=text, stranded=set())

    def beneath(self, part):
        found = [part, *(self.beneath(self.title[part]) if part in self.title else [])]
        return found + [each for child in self.children.get(part, ()) for each in self.beneath(child)]

    def has_title(self, line):
        return any(self.title[section] == line for section in self.children[0])

    def line(self, part):
        words = [self.text[word] for word in self.children[part]]
        if self.kind[part] == "row":
            return f"| {' | '.join(words)} |"
        return self.text[part] + (" " if self.kind[part] in ("field", "code") else self.space).join(words)

    def block(self, part):
        lines = [self.line(line) for line in self.children[part]]
        if self.kind[part] == "fence":
            return ["```sh", *lines, "```"]
        return [self.text[part], "|---|---|---|", *lines] if self.kind[part] == "table" else lines

    def render(self):
        blocks = []
        for section in self.children[0]:
            blocks += [[self.line(self.title[section])], *map(self.block, self.children[section])]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def put(self, part, parent, siblings):
        """Place a part as its writer saw it among `siblings`, some of which may not be here."""
        if part in self.parent:
            self.children[self.parent[part]].remove(part)
        here, at = self.children[parent], siblings.index(part)
        above = next((here.index(each) + 1 for each in reversed(siblings[:at]) if each in here), 0)
        if not any(each in here for each in siblings[at + 1 :]):
            above = len(here)
        # What the writer never saw is older, and comes first.
        while above < len(here) and here[above] not in siblings:
            above += 1
        here.insert(above, part)
        self.parent[part] = parent


@dataclass
class Edit:
    action: str
    part: int
    source: Note
    """The note just after the edit, or just before it for a delete."""
    changes: set
    needs: set

    def replay(self, note):
        part, source = self.part, self.source
        if self.action == "delete":
            note.stranded -= set(source.beneath(part))
            removed = source.beneath(part)
            for _ in ("lines", "what they were moved out of"):
                for each in reversed(removed):
                    if each in note.parent and not note.children[each]:
                        note.children[note.parent.pop(each)].remove(each)
            # A list or paragraph stays for lines that the writer never saw. Nothing else can.
            for each in removed:
                note.stranded.update(() if source.kind[each] in PLAIN_BLOCKS else note.children.get(each, ()))
        elif self.action == "reword":
            note.stranded.update({part} - set(note.parent))
            note.text[part] = source.text[part]
        elif self.action == "sort":
            order = source.children[part]
            known = [each for each in order if note.parent.get(each) == part]
            seen = list(note.children.get(part, ()))
            note.children[part] = known
            for each in seen:
                if each not in known:
                    del note.parent[each]
                    note.put(each, part, seen)
        elif self.action == "insert" or part in note.parent or part in note.stranded:
            for each in source.beneath(part) if self.action == "insert" else ():
                note.text[each] = source.text[each]
                note.children[each] = list(source.children[each])
                note.parent.update(dict.fromkeys(source.children[each], each))
            note.stranded.discard(part)
            if not self._place(note, part):
                note.stranded.add(part)

    def _place(self, note, part):
        source = self.source
        parent = source.parent[part]
        if parent and parent not in note.parent and not note.has_title(parent):
            if source.kind[parent] not in PLAIN_BLOCKS or not self._place(note, parent):
                return False
            note.children.setdefault(parent, [])
        note.put(part, parent, source.children[parent])
        return True


class History:
    """Two or three writers take turns. The first writer's edits are the ones to undo."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.ids, self.typed = count(1), set()
        self.script = rng.choice(["prose", "prose", "generated", "unspaced"])
        self.width = rng.choice(list(UNSPACED))
        self.template = rng.choice(TEMPLATES)
        self.note = Note(space="" if self.script == "unspaced" else " ")
        for _ in range(rng.randint(3, 6)):
            self._attach(self._record() if rng.random() < 0.25 else self._section(), 0)
        first = self.note.copy()
        self.states, self.chosen, edits = [first], set(), []
        writers = rng.sample(range(size := rng.choice([2, 3])), size)
        for writer in writers * rng.choice([1, 2, 2, 3]):
            edits += [(writer == 0, self._edit()) for _ in range(rng.choice([1, 1, 2]))]
            self.states.append(self.note.copy())
            if writer == 0:
                self.chosen.add(len(self.states) - 1)
        self.versions = [state.render() for state in self.states]
        self.edits = edits
        self.right = first.copy()
        for undone, edit in edits:
            if not undone:
                edit.replay(self.right)
        sections = self.right.children[0]
        sections[:] = [each for each in sections if self.right.children[self.right.title[each]]]
        self.apart = not any(
            one.changes & (other.changes | other.needs) or one.needs & other.changes
            for (undone, one), (also, other) in combinations(edits, 2)
            if undone and not also
        )
        """Whether the others kept off the words that the first writer had touched."""

    def _word(self):
        rng = self.random
        if self.script == "unspaced":
            start = rng.randrange(len(text := UNSPACED[self.width]) - self.width)
            return text[start : start + self.width]
        if self.script == "prose":
            return rng.choice(rng.choice(sentences()))
        return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 3)))

    def _sentence(self):
        rng = self.random
        if self.script == "prose":
            return list(rng.choice(sentences()))
        return [self._word() for _ in range(rng.randint(4, 10))]

    def _new(self, kind, text="", children=()):
        note, part = self.note, next(self.ids)
        note.kind[part], note.text[part], note.children[part] = kind, text, list(children)
        note.parent.update(dict.fromkeys(children, part))
        return part

    def _line(self, kind, start, words):
        return self._new(kind, start, [self._new("word", word) for word in words])

    def _line_for(self, block):
        """A line that is new. Removing a line and typing it again leaves no trace in any text."""
        while (text := self.note.line(line := self._any_line_for(block))) in self.typed:
            pass
        self.typed.add(text)
        return line

    def _any_line_for(self, block):
        rng = self.random
        if block == "list":
            return self._line("text", "- ", self._sentence()[: rng.choice([1, 3, 20, 20])])
        if block == "table":
            return self._line("row", "", [self._word() for _ in range(3)])
        if block == "fence":
            return self._line("code", "run ", [self._word() for _ in range(3)])
        if block == "record":
            return self._line("field", "", [self._word() + ":", self._word()])
        return self._line("text", "", [word for _ in range(rng.randint(1, 3)) for word in self._sentence()])

    def _block(self):
        rng = self.random
        kind = rng.choice(["list"] * 3 + ["paragraph"] * 3 + ["table", "fence"])
        lines = [self._line_for(kind) for _ in range(rng.randint(*(1, 2) if kind == "paragraph" else (2, 5)))]
        return self._new(kind, f"| {self._word()} | {self._word()} | {self._word()} |", lines)

    def _section(self, blocks=None):
        blocks = blocks or [self._block() for _ in range(self.random.randint(1, 2))]
        section = self._new("section", "", blocks)
        words = [self._word() for _ in range(self.random.randint(1, 3))]
        self.note.title[section] = self._line("text", "## ", words)
        return section

    def _record(self):
        rng = self.random
        lines = [
            self._line("field", f"{start} ", [rng.choice(values.split() or [str(rng.randrange(100, 1000))])])
            for start, values in self.template
        ]
        return self._section([self._new("record", "", lines)])

    def _attach(self, part, parent):
        note = self.note
        if part in note.parent:
            note.children[note.parent[part]].remove(part)
        siblings = note.children[parent]
        at = len(siblings) if self.random.random() < 0.3 else self.random.randint(0, len(siblings))
        siblings.insert(at, part)
        note.parent[part] = parent

    def _holders(self, part):
        parent = self.note.parent.get(part)
        return {parent, *self._holders(parent)} if parent else set()

    def _edit(self):
        while True:
            if (edit := self._try_edit()) is not None:
                return edit

    def _try_edit(self):
        rng, note = self.random, self.note
        section = rng.choice(note.children[0])
        block = rng.choice(note.children[section])
        line = rng.choice(note.children[block])
        action = rng.choice(ACTIONS)
        part = rng.choice([line, line, line, block, section])
        if action in ("reword", "rename"):
            return self._edit_words(note.title[section] if action == "rename" else line, section)
        if action == "sort":
            if note.kind[block] not in ("list", "table"):
                return None
            note.children[block].sort(key=note.line)
            return Edit("sort", block, note.copy(), {("place", each) for each in note.children[block]}, set())
        if action in ("insert", "record"):
            if action == "record" or part == section:
                new, parent = self._record() if action == "record" else self._section(), 0
            else:
                new = self._block() if part == block else self._line_for(note.kind[block])
                parent = note.parent[part]
            self._attach(new, parent)
            return Edit("insert", new, note.copy(), set(note.beneath(new)), self._holders(new))
        if len(note.children[note.parent[part]]) < 2:
            return None
        needs = self._holders(part)
        if action == "delete":
            if part == section and any(map(self._came_without_a_line, note.children[section])):
                return None
            edit = Edit("delete", part, note.copy(), set(note.beneath(part)), needs)
            edit.replay(note)
            return edit
        parent = note.parent[part]
        if part != section and note.kind[block] != "record" and rng.random() < 0.5:
            alike = [each for each in note.beneath(0) if note.kind[each] == note.kind[parent]]
            parent = parent if note.kind[parent] == "table" else rng.choice(alike)
        before = list(note.children[parent])
        self._attach(part, parent)
        if note.children[parent] == before:
            return None
        return Edit("move", part, note.copy(), {("place", part)}, needs | self._holders(part))

    def _came_without_a_line(self, block):
        """Whether a block lost a line in another section. If it goes now, no text shows that it was here."""
        note = self.note
        return any(
            state.parent.get(block, note.parent[block]) != note.parent[block]
            and set(state.children[block]) - set(note.children[block])
            for state in self.states
        )

    def _edit_words(self, line, section):
        rng, note = self.random, self.note
        words = note.children[line]
        at = rng.randrange(len(words))
        word, kind = words[at], note.kind[line]
        near = words if kind == "code" else [] if kind == "row" else words[max(at - 1, 0) : at + 2]
        if kind == "text" and line != note.title[section] and word == min(words):
            # A line keeps one word: with all replaced and then moved, no text could tell it from a new line.
            return None
        needs = {line, section, *self._holders(line), *near}
        action = rng.choice(["reword", "reword", "insert", "delete"]) if kind == "text" else "reword"
        if action == "insert":
            words.insert(at, new := self._new("word", self._word()))
            note.parent[new] = line
            return Edit("insert", new, note.copy(), {new, word}, needs)
        if action == "delete" and len(words) > 2:
            edit = Edit("delete", word, note.copy(), {word, *near}, needs)
            edit.replay(note)
            return edit
        # Nor does a word get a text that it had before: that would be the old word again.
        had = {note.text[word], *(state.text.get(word) for state in self.states)}
        while note.text[word] in had:
            note.text[word] = self._word()
        return Edit("reword", word, note.copy(), {word}, needs)

    def verdict(self, text, conflicts):
        """`exact`, `conflict` or `wrong`; or right but for an open order or an open blank line."""
        if conflicts:
            return "conflict"
        if self.right.stranded:
            return "wrong"
        if text == self.right.render():
            return "exact"
        if self._differs_only_in_open_gaps(text):
            return "respaced"
        return "reordered" if self._differs_only_where_open(text) else "wrong"

    def _is_emptied(self, block):
        """A list or paragraph that has lost all its lines cannot be told from a new one, or one beside it."""
        lines = [set(state.children[block]) for state in self.states if block in state.parent]
        return block not in self.note.parent or not set.intersection(*lines)

    def _differs_only_in_open_gaps(self, text):
        right = self.right
        expected, loose = [], set()
        for section in right.children[0]:
            expected += [right.line(right.title[section]), ""]
            for block in filter(right.block, right.children[section]):
                start = len(expected) - 1
                expected += [*right.block(block), ""]
                if right.kind[block] in PLAIN_BLOCKS and self._is_emptied(block):
                    loose.update(range(start, len(expected)))
        pattern = "".join(
            f"{re.escape(line)}\n" * bool(line) + "\n?" if at in loose else f"{re.escape(line)}\n"
            for at, line in enumerate(expected[:-1])
        )
        return bool(loose and re.fullmatch(pattern, text))

    def _differs_only_where_open(self, text):
        """Where both camps reordered or added to one list, more than one order is right.

        Every line must still be there, word for word, in its block and under its heading. Two lines may
        change places only if each camp placed one, or if one camp placed one and the other reordered.
        """
        right = self.right
        placed = [set(), set()]
        parents = [set(), set()]
        reordered = [set(), set()]
        for undone, edit in self.edits:
            if edit.action != "reword":
                sort = edit.action == "sort"
                placed[undone].update(edit.source.children[edit.part] if sort else [edit.part])
                homes = {edit.part if sort else edit.source.parent[edit.part]}
                if edit.action == "move":
                    homes.update(state.parent.get(edit.part) for state in self.states)
                parents[undone] |= homes
                reordered[undone] |= homes if sort or edit.action == "move" else set()
        for block, section in right.parent.items():
            if right.kind[block] in PLAIN_BLOCKS and block in self.note.parent and self._is_emptied(block):
                placed[False].add(block)
                parents[False].add(section)

        def may_swap(parent, one, other):
            return parent in parents[0] & parents[1] and any(
                part in placed[camp] and (rival in placed[1 - camp] or parent in reordered[1 - camp])
                for part, rival in ((one, other), (other, one))
                for camp in (0, 1)
            )

        def same(parent, expected, found, equal):
            """Whether `found` is the expected parts, in an order that is allowed."""
            left, places = dict(enumerate(found)), {}
            for part in expected:
                at = next((at for at, each in left.items() if equal(part, each)), None)
                if at is None:
                    return False
                places[part] = at
                del left[at]
            return not left and all(
                places[one] < places[other] or may_swap(parent, one, other)
                for one, other in combinations(expected, 2)
            )

        def same_block(block, found):
            lines, expected = found.split("\n"), right.block(block)
            start, end = {"fence": (1, -1), "table": (2, None)}.get(right.kind[block], (0, None))
            frame = lines[:start] == expected[:start] and (not end or lines[end] == expected[end])
            rows = lines[start:end]
            return frame and same(block, right.children[block], rows, lambda a, b: right.line(a) == b)

        def same_section(section, found):
            title, *blocks = found.split("\n\n")
            expected = [block for block in right.children[section] if right.block(block)]
            return title == right.line(right.title[section]) and same(section, expected, blocks, same_block)

        sections = re.split(r"\n\n(?=## )", text.removesuffix("\n"))
        return same(0, right.children[0], sections, same_section)
