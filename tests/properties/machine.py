"""Every operation, in any order, on a real data folder and on the model. The two must agree throughout."""

import re
import shutil
import tempfile
from copy import deepcopy
from itertools import count
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from notestore.errors import NotestoreError
from notestore.git.pack import blob_of
from notestore.jobs.maintenance import maintain
from notestore.operations import corrections, moving, writing
from notestore.operations.attachments import store_attachment
from notestore.operations.batch import batch
from notestore.operations.history import history
from notestore.operations.listing import list_notes
from notestore.operations.reading import read
from notestore.operations.restoring import restore
from notestore.operations.rollback.plan import rollback
from notestore.operations.search import search
from notestore.operations.settings import change_settings
from notestore.operations.workspaces import create_workspace
from notestore.rewrite.redaction import redact
from notestore.settings import Settings
from notestore.store import Store
from notestore.times import format_time
from notestore.verify.data_folder import verify
from tests.properties.model import Model, Refused, require
from tests.properties.steps import FILES, SECRET, Steps, kind_of
from tests.support import Clock, fsck, git, holders

OPERATIONS = {
    "write": writing.write,
    "edit": writing.edit,
    "move": moving.move,
    "delete": moving.delete,
    "deleteFolder": moving.delete_folder,
    "restore": restore,
}
has_notes = precondition(lambda self: self.model.notes)


def expect_refusal(attempt, code):
    with pytest.raises(NotestoreError) as refusal:
        attempt()
    assert refusal.value.code == code, refusal.value.message


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.data = self.folder / "data"
        self.repository = self.data / "workspaces" / "default.git"
        self.clock = Clock()
        self.store = Store(Settings(data=self.data), self.clock)
        self.model = Model()
        self.ids, self.change_ids, self.sent = {}, [], []
        self.numbers = count()
        self.is_free = self.days = None

    @property
    def access(self):
        return self.store.access("default")

    def teardown(self):
        try:
            if self.is_free is not None:
                self.check_the_past()
                self.check_git()
        finally:
            self.store.close()
            shutil.rmtree(self.folder)

    @initialize(random=st.randoms(use_true_random=True), is_free=st.booleans())
    def create(self, random, is_free):
        self.random, self.is_free = random, is_free
        self.steps = Steps(random, self.ids)
        create_workspace(self.store, workspace="default", plan="free" if is_free else "pro")
        self.work(6)

    def both(self, on_model, for_real):
        """What each gives, or None if both refuse, and for the same cause."""
        trial = deepcopy(self.model)
        try:
            expected = on_model(trial)
        except Refused as refusal:
            return expect_refusal(for_real, *refusal.args)
        reply = for_real()
        self.model = trial
        if (change := getattr(reply, "change_id", None)) and change not in self.change_ids:
            self.change_ids.append(change)
            trial.times.append(self.clock.now)
        return expected, reply

    def sending(self, operation, fields):
        request = operation.parse(fields | {"reason": "test", "idempotencyKey": f"k{next(self.numbers)}"})

        def send():
            reply = operation.run(self.access, request).reply
            if reply.change_id not in (None, *self.change_ids):
                self.sent.append((operation, request, reply))
            return reply

        return send

    def change(self, on_model, for_real):
        if done := self.both(on_model, for_real):
            touched, reply = done
            told = getattr(reply, "notes", [reply])
            told_by_place = {(each.path, each.revision): each for each in told}
            assert len(told) == len(touched)
            for note, revision in touched:
                said = told_by_place[revision.file.removesuffix(".md"), revision.seq]
                assert (said.id, said.tombstone) == (self.ids.setdefault(note, said.id), not revision.live)

    @rule(times=st.integers(1, 6))
    def work(self, times):
        for _ in range(times):
            op, fields, on_model = self.steps.any(self.model)
            self.change(on_model, self.sending(OPERATIONS[op], fields))

    @rule(size=st.integers(1, 6), careless=st.booleans())
    def work_in_a_batch(self, size, careless):
        trial, steps = deepcopy(self.model), []
        while len(steps) < size:
            step, attempt = self.steps.any(trial), deepcopy(trial)
            try:
                step[2](attempt)
                trial = attempt
            except Refused:
                if not careless:
                    continue
            steps.append(step)
        send = self.sending(batch, {"operations": [{"op": op} | fields for op, fields, _ in steps]})
        self.change(lambda model: [each for *_, on_model in steps for each in on_model(model)], send)

    @rule()
    def upload(self):
        file = self.random.choice(FILES["attachment"])
        content, base = self.steps.text(), self.steps.base(self.model, file, may_create=True)
        fields = {"path": file, "base_revision": base, "reason": "test"}
        self.change(
            lambda model: model.write(file, content, base),
            lambda: store_attachment(self.access, [content.encode()], **fields).reply,
        )

    @rule()
    def correct(self):
        file, text = self.steps.file(self.model, "note"), f"not {self.steps.text()}"
        note = self.model.at(file)
        send = self.sending(corrections.correct, {"path": file, "text": text})
        if done := self.both(lambda model: require(note in model.live(), "not_found"), send):
            self.model.corrections[done[1].correction_id] = (note, text)

    @precondition(lambda self: self.model.corrections)
    @rule()
    def resolve(self):
        name = self.random.choice(list(self.model.corrections))
        self.both(lambda model: model.corrections.pop(name), self.sending(corrections.resolve, {"id": name}))

    def roll_back(self, notes, change, fields):
        send = self.sending(rollback, fields | {"force": True})
        if done := self.both(lambda model: model.go_back(notes, change), send):
            touched, reply = done
            assert {each.id for each in reply.plan.notes} == {self.ids[note] for note, _ in touched}

    @has_notes
    @rule(folder=st.sampled_from([None, None, "d"]))
    def roll_back_to_a_time(self, folder):
        change = self.random.randrange(len(self.change_ids)) + 1
        states = [*self.model.live().items(), *self.model.live(change).items()]
        notes = {note for note, state in states if folder is None or state.file.startswith(f"{folder}/")}
        self.roll_back(notes, change, {"at": format_time(self.model.times[change - 1]), "folder": folder})

    @has_notes
    @rule()
    def undo_a_change(self):
        """One that no one has built on. The merges that others need have a model of their own."""
        model = self.model
        heads = {model.head(note).change for note in self.ids}
        made = {
            change: {note for note in self.ids if any(each.change == change for each in model.notes[note])}
            for change in sorted(heads)
        }
        change = self.random.choice(
            [change for change, notes in made.items() if all(model.head(n).change == change for n in notes)]
        )
        self.roll_back(made[change], change, {"changeId": self.change_ids[change]})

    @precondition(lambda self: self.sent)
    @rule()
    def repeat(self):
        operation, request, first = self.random.choice(self.sent)
        again = operation.run(self.access, request)
        # What a rollback quoted may have been removed since.
        quotes = {"plan": {"notes": {"__all__": {"diff"}}}}
        assert again.replayed
        assert again.reply.model_dump(exclude=quotes) == first.model_dump(exclude=quotes)
        altered = request.model_copy(update={"reason": "another"})
        expect_refusal(lambda: operation.run(self.access, altered), "idempotency_mismatch")

    @rule(reopen=st.booleans(), lose_index=st.booleans())
    def interrupt(self, reopen, lose_index):
        if reopen:
            self.store.close()
            self.store = Store(Settings(data=self.data), self.clock)
        if lose_index:
            shutil.rmtree(self.data / "index", ignore_errors=True)

    @rule(days=st.sampled_from([1, 1, 9, 31]))
    def wait(self, days):
        self.clock.advance(days=days)

    @rule(days=st.sampled_from([None, 1, 10]))
    def thin(self, days):
        change_settings(self.access, retention_days=days)
        tip = self.access.workspace.repository.log.head()
        done = maintain(self.store, self.access.record, trust_clock=True)
        assert (done.error, done.removed) == (None, self.model.thin(self.clock.now, days, self.is_free))
        if done.removed:
            self.check_git()
        elif not (days or self.is_free):
            assert self.access.workspace.repository.log.head() == tip

    @has_notes
    @rule(whole_note=st.booleans())
    def redact(self, whole_note):
        if whole_note:
            note = self.random.choice(list(self.ids))
            self.both(
                lambda model: model.remove(note),
                lambda: redact(self.access, note_id=self.ids[note], reason="test"),
            )
        elif self.both(
            lambda model: model.redact(SECRET), lambda: redact(self.access, text=SECRET, reason="test")
        ):
            assert holders(self.data, SECRET) == []

    @rule()
    def search(self):
        notes = {
            self.ids[note]: head for note, head in self.model.live().items() if kind_of(head.file) == "note"
        }
        word = self.random.choice(
            re.findall(r"w\d+", " ".join(head.content for head in notes.values())) or ["w"]
        )
        found = {each.id: each.revision for each in search(self.access, q=word, limit=100).items}
        assert found == {id_: head.seq for id_, head in notes.items() if f"{word}." in head.content}

    def listed(self, **fields):
        pages = [list_notes(self.access, kind=kind, limit=1000, **fields) for kind in FILES]
        return {each.id: (each.path, each.revision) for page in pages for each in page.items}

    def as_listed(self, states):
        return {self.ids[note]: (each.file.removesuffix(".md"), each.seq) for note, each in states.items()}

    @invariant()
    def the_present_agrees(self):
        assert self.listed() == self.as_listed(self.model.live())
        for note, head in self.model.live().items():
            if kind_of(head.file) == "note":
                found = read(self.access, path=head.file)
                opened = {
                    name: text for name, (about, text) in self.model.corrections.items() if about == note
                }
                assert (found.content, {each.id: each.text for each in found.corrections}) == (
                    head.content,
                    opened,
                )

    def check_the_past(self):
        for change, time in enumerate(self.model.times, 1):
            assert self.listed(at=format_time(time)) == self.as_listed(self.model.live(change))
        for note, line in enumerate(self.model.notes):
            kept, rows, cursor = [each for each in line if not each.thinned], [], None
            while not rows or cursor:
                page = history(self.access, id=self.ids[note], limit=7, cursor=cursor)
                rows, cursor = rows + page.revisions, page.cursor
            assert page.thinned == (kept != line)
            assert [(row.seq, row.path, row.tombstone, row.change_id) for row in rows[::-1]] == [
                (each.seq, each.file.removesuffix(".md"), not each.live, self.change_ids[each.change])
                for each in kept
            ]
            for each in kept if kind_of(line[0].file) == "note" else []:
                found = history(self.access, id=self.ids[note], view="revision", seq=each.seq)
                assert found.content == (each.content or "")

    def check_git(self):
        fsck(self.repository)
        assert verify(self.store) == []
        rows = git(self.repository, "ls-tree", "-rz", "--format=%(objectname)", "main").split("\0")
        names = git(self.repository, "ls-tree", "-rz", "--name-only", "main").split("\0")
        tree = {name: oid for name, oid in zip(names, rows, strict=True) if name[:1] not in "."}
        assert tree == {head.file: blob_of(head.content.encode()).oid for head in self.model.live().values()}
        stored = git(
            self.repository, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"
        ).split()
        ever = {each.content for line in self.model.notes for each in line if each.live}
        kept = {each.content for _, each in self.model.kept() if each.live}
        assert {content for content in ever if blob_of(content.encode()).oid in stored} == kept
