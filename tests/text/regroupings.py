"""Pairs of edits that change how a note's lines are grouped, with the text that both together must give.

Each edit rewrites one line of the note, or the space after it, into some lines, or moves a paragraph.
No two are of the same place, so the right text is all of them made at once. Nothing here compares texts.
"""

import random
from itertools import count

from tests.text.histories import sentences

ACTIONS = [
    *("heading", "heading", "unheading", "level", "promote", "title", "split", "split", "join"),
    *("bullet", "indent", "quote", "fence", "paragraph", "line", "word", "delete"),
]


class Regrouping:
    def __init__(self, seed, lines=None, *, moves=False):
        self.random = rng = random.Random(seed)
        self._numbers = count(1)
        self.lines = lines or self._note()
        self._free = set(range(len(self.lines)))
        self.edits = [{}, {}]
        self.actions = [[], []]
        self.moved = (rng.randrange(2), *move) if moves and (move := self._move()) else None
        for side in (0, 1):
            for _ in range(rng.choice([1, 1, 2, 3])):
                self._edit(side)

    def text(self, *sides):
        edits = {at: new for side in sides for at, new in self.edits[side].items()}
        order = list(range(len(self.lines)))
        if self.moved and self.moved[0] in sides:
            _, part, before = self.moved
            order = [at for at in order if at not in part]
            order[order.index(before) : order.index(before)] = part
        return "".join(f"{line}\n" for at in order for line in edits.get(at, [self.lines[at]]))

    def _words(self):
        return f"{' '.join(self.random.choice(sentences()))} {next(self._numbers)}"

    def _note(self):
        rng, lines = self.random, []
        for _ in range(rng.randint(2, 7)):
            if rng.random() < 0.4:
                lines += [f"{'#' * rng.randint(1, 3)} {self._words()}", ""]
            kind = rng.choice(["", "", "- ", "run "])
            block = [kind + self._words() for _ in range(rng.randint(1, 4))]
            block[1:] = ["  " * (kind == "- " and rng.random() < 0.3) + line for line in block[1:]]
            lines += [*(["```", *block, "```"] if kind == "run " else block), ""]
        return lines[:-1]

    def _is_code(self, at):
        fences = [line.lstrip().startswith("```") for line in self.lines[: at + 1]]
        return fences[-1] or sum(fences) % 2

    def _move(self):
        """A block with the blank line after it, and the line that it is put before."""
        lines = self.lines
        starts = [0, *(at + 1 for at, line in enumerate(lines) if not line and not self._is_code(at))]
        if len(starts) < 3 or starts[-1] == len(lines):
            return None
        start = self.random.randrange(len(starts) - 1)
        part = range(starts[start], starts[start + 1])
        before = self.random.choice([at for at in starts if at not in (part.start, part.stop)])
        if lines[part.start].startswith("#"):
            return None
        # Whether an edit at its edge goes with it, or which of two things at one place is first, is open.
        self._free -= {*range(part.start - 2, part.stop + 1), *range(before - 2, before + 1)}
        return list(part), before

    def _edit(self, side):
        for _ in range(20):
            at = self.random.randrange(len(self.lines))
            action = self.random.choice(ACTIONS)
            near = set(range(at - 1, at + 2 + (action == "unheading"))) & set(range(len(self.lines)))
            if near <= self._free and not self._is_code(at) and (new := self._rewritten(action, at)):
                self._free -= {at, *new} | (near if action in ("unheading", "join", "delete") else set())
                self.edits[side] |= new
                self.actions[side].append(action)
                return

    def _rewritten(self, action, at):
        line, after = self.lines[at], self.lines[at + 1 : at + 2]
        heading = f"{'#' * self.random.randint(1, 3)} {self._words()}"
        if action == "title":
            return at == 0 and {at: [heading, "", line]}
        if not line:
            neighbours = (at - 1, at + 1)
            plain = after and all(self.lines[n][:1].isalpha() and not self._is_code(n) for n in neighbours)
            new = {"heading": ["", heading, ""], "paragraph": ["", self._words(), ""]}
            return {at: []} if action == "join" and plain else action in new and {at: new[action]}
        if line.startswith("#"):
            level = {at: [line[1:] if line.startswith("##") else f"#{line}"]}
            return {"unheading": after == [""] and {at: [], at + 1: []}, "level": level}.get(action)
        inside = after not in ([], [""]) and not self._is_code(at + 1)
        new = {
            "heading": inside and [line, "", heading, ""],
            "split": inside and [line, ""],
            "line": inside and [line, "- " * line.startswith("- ") + self._words()],
            "word": [f"{line} also{next(self._numbers)}"],
            "bullet": [f"- {line}"] if line[0].isalpha() else line.startswith("- ") and [line[2:]],
            "indent": line.startswith("- ") and [f"  {line}"],
            "quote": [f"> {line}"],
            "promote": line[0].isalpha() and [f"## {line}"],
            "fence": line[0].isalpha() and ["```", line, "```"],
            "delete": inside and [],
        }.get(action, False)
        return new is not False and {at: new}
