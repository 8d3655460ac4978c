"""Moves at random, judged by a model that shares no code with the product.

The model writes each link itself, so it parses no Markdown: a note is a list of fixed pieces and links.
"""

import posixpath
import random
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

import pytest

from notestore.derived.tables import bring_level
from notestore.errors import Conflict, Exists, InvalidRequest
from notestore.links.tables import LINKS
from notestore.operations.attachments import store_attachment
from notestore.operations.batch import batch
from notestore.operations.links import backlinks, outlinks
from notestore.operations.moving import move
from notestore.operations.rollback.plan import rollback
from notestore.operations.writing import write
from tests.support import git

FOLDERS = ["", "a", "b", "a/b", "b/a", "my é", "c/a/b"]
NAMES = ["plan", "Plan", "idea", "index", "to do", "é (1)", "a", "it's", "100%"]
WIKI_FORMS = [
    "[[{}]]",
    "![[{}#Part]]",
    "[[{}|text]]",
    "[[{}#^id]]",
    "| a |\n|---|\n| [[{}\\|x]] |",
    "- [[{}]]",
]
PATH_FORMS = ["[x]({})", '[x]({}#part "t")', "[x](<{}>)", "[ref]: {}", '<a href="{}">x</a>', "> [x]({})"]
CODE_FORMS = ["`[[{}]]`", "```\n[[{}]]\n```", "<!-- [[{}]] -->", "\\[\\[{}]]"]


@dataclass
class Link:
    form: str
    written: str
    kind: str

    @property
    def name(self):
        return self.written if self.kind == "wiki" else unquote(self.written)


class Workspace:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {}
        self.links = {}
        self.aliases = {}

    def new_file(self, ending):
        return posixpath.join(self.random.choice(FOLDERS), self.random.choice(NAMES) + ending)

    def leads(self, holder, link):
        """The id that a link leads to, by the rules of docs/links.md."""
        folder, name = posixpath.dirname(self.files[holder]), link.name
        by_file = {file.lower(): id_ for id_, file in self.files.items()}
        searches = link.kind != "path"
        for base in [folder, ""] if searches else [folder]:
            path = posixpath.normpath(
                name[1:] if name.startswith("/") else posixpath.join(base, name)
            ).lower()
            if found := by_file.get(path + ".md") or by_file.get(path):
                return found
        ranked = sorted(self.files, key=lambda id_: (self.files[id_].count("/"), self.files[id_]))
        for ending in [f"/{name}.md", f"/{name}"] if searches else []:
            if found := [id_ for id_ in ranked if self.files[id_].lower().endswith(ending.lower())]:
                return found[0]
        called = [id_ for id_ in ranked if self.aliases.get(id_) == name.lower().removesuffix(".md")]
        return called[0] if called and link.kind == "wiki" else None

    def new_link(self, holder):
        choice = self.random.choice
        file = choice([*self.files.values(), self.new_file(".md")])
        path = choice([file, file.removesuffix(".md")])
        relative = posixpath.relpath("/" + path, "/" + posixpath.dirname(self.files[holder]))
        short = posixpath.basename(path)
        kind = choice(["wiki", "wiki", "path", "image", "code"])
        if kind in ("wiki", "code"):
            name = choice(
                [short, short, short.upper(), path, relative, "nick", "/".join(path.split("/")[-2:])]
            )
            return Link(choice(WIKI_FORMS if kind == "wiki" else CODE_FORMS), name, kind)
        name = choice([relative, relative, "./" + relative, "/" + path, short])
        return Link(choice(PATH_FORMS) if kind == "path" else "![]({})", quote(name), kind)

    def text(self, id_, spell=lambda link: link.written, fixed=str):
        first, *rest = self.links[id_]
        alias = f"aliases: [{self.aliases[id_]}]\n" if id_ in self.aliases else ""
        end = "\r\n" if len(rest) % 2 else "\n"
        forms = [f'---\n{alias}up: "[[{{}}]]" # kept\n---', *(link.form for link in rest)]
        pieces = [(form + "\n\n").replace("\n", end).split("{}") for form in forms]
        links = zip(pieces, [first, *rest], strict=True)
        return "".join(fixed(before) + spell(link) + fixed(after) for (before, after), link in links)

    def all_links(self):
        return [(id_, link) for id_, links in self.links.items() for link in links if link.kind != "code"]


def fill(workspace, access):
    while len(workspace.files) < 14:
        file = workspace.new_file(".md" if len(workspace.files) > 2 else ".png")
        try:
            if file.endswith(".png"):
                made = store_attachment(access, [b"png"], path=file, reason="start").reply
            else:
                made = write(access, path=file, content="", reason="start")
        except Exists:
            continue
        workspace.files[made.id] = file
    for id_, file in workspace.files.items():
        if file.endswith(".md"):
            if workspace.random.random() < 0.3:
                workspace.aliases[id_] = workspace.random.choice(["nick", "plan"])
            workspace.links[id_] = [Link("", workspace.random.choice(NAMES), "wiki")]
            workspace.links[id_] += [workspace.new_link(id_) for _ in range(workspace.random.randint(4, 9))]
            write(access, path=file, content=workspace.text(id_), overwrite=True, reason="link")


def random_move(workspace, files, revisions):
    """One move's fields. It updates `files`."""
    choice = workspace.random.choice
    folders = sorted({posixpath.dirname(file) for file in files.values()} - {""})
    if folders and workspace.random.random() < 0.35:
        folder, to = choice(folders), posixpath.join(choice(FOLDERS), choice(["a", "b", "z"]))
        files.update(
            {id_: to + file[len(folder) :] for id_, file in files.items() if file.startswith(folder + "/")}
        )
        return {"folder": folder, "to": to}
    id_ = choice([id_ for id_ in files if files[id_] == workspace.files[id_]] or list(files))
    path, note = files[id_], files[id_].endswith(".md")
    files[id_] = workspace.new_file(".md" if note else ".png")
    return {
        "path": path,
        "to": files[id_],
        "base_revision": revisions[id_],
        "kind": "note" if note else "attachment",
    }


def in_a_batch(workspace, moves):
    for fields in moves:
        yield {"op": "move", **fields}
        if workspace.random.random() < 0.5:
            yield {"op": "write", "path": "passing/note", "content": ""}
            yield {"op": "deleteFolder", "folder": "passing"}


def stored(repository):
    files = git(repository, "ls-tree", "-rz", "--name-only", "main").strip("\0").split("\0")
    names = "".join(f"main:{file}\n" for file in files).encode()
    blobs = re.split(r"[0-9a-f]{40} blob [0-9]+\n", git(repository, "cat-file", "--batch", stdin=names))[1:]
    return {file: blob[:-1] for file, blob in zip(files, blobs, strict=True) if file[0] != "."}


@pytest.mark.parametrize("seed", range(4))
def test_every_link_leads_to_the_same_note_after_any_moves_and_no_other_byte_changes(
    access, repository, seed, long
):
    workspace, relinked = Workspace(seed), 0
    fill(workspace, access)
    for _ in range(600 if long else 30):
        if workspace.random.random() < 0.3:
            bring_level(access, LINKS)
        before = [workspace.leads(*each) for each in workspace.all_links()]
        texts, files = stored(repository), dict(workspace.files)
        revisions = access.read(lambda view: {id_: view.find_id(id_).seq for id_ in workspace.files})
        steps = [random_move(workspace, files, revisions) for _ in range(workspace.random.choice([1, 1, 3]))]
        try:
            if len(steps) == 1:
                reply = move(access, **steps[0], reason="move")
            else:
                reply = batch(access, operations=list(in_a_batch(workspace, steps)), reason="move")
        except (Exists, InvalidRequest, Conflict):
            assert stored(repository) == texts
            continue
        if workspace.random.random() < 0.15:
            rollback(access, change_id=reply.change_id, reason="undo")
            assert stored(repository) == texts
            continue
        workspace.files, now = files, stored(repository)
        assert (set(now), reply.broken) == (set(files.values()), [])
        untouched = [workspace.leads(*each) for each in workspace.all_links()]
        written = [link.written for _, link in workspace.all_links()]
        edited = read_back(workspace, now)
        for (holder, link), old, was, would in zip(
            workspace.all_links(), written, before, untouched, strict=True
        ):
            if was:
                assert workspace.leads(holder, link) == was, (steps, files[holder], old, link)
                # An image that had a working path keeps one, though its name alone would be found.
                assert link.written == old or would != was or link.kind == "image", (steps, old, link)
        assert sorted(reply.relinked) == edited
        relinked += len(edited)
        check_listings(workspace, access)
    assert relinked > 20


def read_back(workspace, texts):
    """Take in the names as they are now, given that all else is unchanged. Give the paths that changed."""
    edited = []
    for id_, links in workspace.links.items():
        text = texts[workspace.files[id_]]
        if text != workspace.text(id_):
            edited.append(workspace.files[id_].removesuffix(".md"))
        pattern = workspace.text(
            id_,
            lambda link: f"({re.escape(link.written)})" if link.kind == "code" else "([^\n#|]+?)",
            re.escape,
        )
        for link, written in zip(links, re.fullmatch(pattern, text).groups(), strict=True):
            link.written = written
    return sorted(edited)


def check_listings(workspace, access):
    path = {id_: file.removesuffix(".md") for id_, file in workspace.files.items()}
    expected = [
        (path[holder], path.get(workspace.leads(holder, link))) for holder, link in workspace.all_links()
    ]
    listed = [(each.path, each.to) for each in outlinks(access, limit=1000).items]
    to_files = [(holder, to) for holder, to in expected if to]
    assert all(listed.count(each) >= to_files.count(each) for each in to_files)
    assert len(listed) == len(expected)
    target = workspace.random.choice(list(path.values()))
    found = [each.path for each in backlinks(access, path=target, limit=1000).items]
    assert sorted(found) == sorted(holder for holder, to in expected if to == target)
