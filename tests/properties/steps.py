"""Random steps, each as a request's fields and as what it does to the model. Most are valid, some are not."""

import re
from itertools import count

SECRET = "hunter2"
# Few names, so that notes keep meeting each other's paths. The attachment d/e is in the way of a folder.
FILES = {
    "note": ["a.md", "b.md", "d/a.md", "d/b.md", "d/e/a.md", "d.md", "é 日/a.md"],
    "attachment": ["p.bin", "d/p.bin", "d/e"],
}
FOLDERS = ["d", "d/e", "é 日", "f"]


def kind_of(file):
    return "note" if file.endswith(".md") else "attachment"


class Steps:
    def __init__(self, random, ids):
        self._random, self._ids = random, ids
        self._numbers = count()

    def any(self, model):
        makers = [self._write, self._append, self._replace, self._move, self._delete, self._restore]
        makers += [self._move_folder, self._delete_folder]
        (make,) = self._random.choices(makers, [7, 3, 3, 3, 2, 4 * bool(self._ids), 1, 0.5])
        return make(model)

    def word(self):
        return f"w{next(self._numbers)}."

    def text(self):
        word = self.word()
        return self._random.choice([word, f"{word}\n", f"{word}\n\n", f"{word} {SECRET}\n", f"\0é {word}"])

    def file(self, model, kind=None):
        known = [line[-1].file for line in model.notes if kind in (None, kind_of(line[-1].file))]
        return self._random.choice(known if known and self._random.random() < 0.8 else FILES["note"])

    def base(self, model, file, *, may_create=False, stale=0.15):
        note = model.at(file)
        seq = 1 if note is None else model.head(note).seq
        if may_create and self._random.random() < (0.1 if note in model.live() else 0.6):
            return None
        return self._random.randint(1, seq + 1) if self._random.random() < stale else seq

    def _write(self, model):
        file = self._random.choice([self.file(model, "note"), *FILES["note"]])
        content = self._random.choice([self.text(), self.text(), self.text(), "", "the same\n"])
        base = self.base(model, file, may_create=True)
        fields = {"path": file, "content": content, "baseRevision": base}
        return "write", fields, lambda model: model.write(file, content, base)

    def _append(self, model):
        file, line = self.file(model, "note"), self.text()
        return "edit", {"path": file, "append": line}, lambda model: model.append(file, line)

    def _replace(self, model):
        file = self.file(model, "note")
        note, base, new = model.at(file), self.base(model, file, stale=0.5), self.word()
        words = [] if note is None else re.findall(r"w\d+\.", model.head(note).content or "")
        old = self._random.choice(words or ["same"])
        fields = {"path": file, "expect": old, "replace": new, "baseRevision": base}
        return "edit", fields, lambda model: model.replace(file, old, new, base)

    def _move(self, model):
        file = self.file(model)
        to, base = self._random.choice(FILES[kind_of(file)]), self.base(model, file)
        fields = {"path": file, "to": to, "kind": kind_of(file), "baseRevision": base}
        return "move", fields, lambda model: model.move(file, to, base)

    def _delete(self, model):
        file = self.file(model)
        base = self.base(model, file)
        fields = {"path": file, "kind": kind_of(file), "baseRevision": base}
        return "delete", fields, lambda model: model.delete(file, base)

    def _restore(self, model):
        note = self._random.choice(list(self._ids))
        head = model.head(note)
        seq = self._random.choice([head.seq + 1, *(each.seq for each in model.notes[note] * 3)])
        base = head.seq + (self._random.random() < 0.1)
        to = self._random.choice([None, self._random.choice(FILES[kind_of(head.file)])])
        fields = {"id": self._ids[note], "seq": seq, "baseRevision": base, "to": to}
        return "restore", fields, lambda model: model.restore(note, seq, base, to)

    def _move_folder(self, model):
        folder, to = self._random.choices(FOLDERS, k=2)
        return "move", {"folder": folder, "to": to}, lambda model: model.move_folder(folder, to)

    def _delete_folder(self, model):
        folder = self._random.choice(FOLDERS)
        return "deleteFolder", {"folder": folder}, lambda model: model.delete_folder(folder)
