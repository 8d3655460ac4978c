"""What the links in a note lead to. Only what the caller can see is ever found."""

import posixpath
import unicodedata
from functools import cache
from typing import Literal

from notestore.index.browsing import files_called
from notestore.model import Model
from notestore.operations.operation import query
from notestore.paths import Kind, folded, kind_of, printed
from notestore.workspace.view import View


class Mention(Model):
    name: str
    wiki: bool
    """Written as [[name]], which is also looked for at the top, and then in any folder."""


class Targets(Model):
    folder: str
    """Where the note that holds the links is."""
    mentions: list[Mention]


class Target(Model):
    path: str
    kind: Kind | Literal["folder", "missing"]


class Resolved(Model):
    items: list[Target | None]
    """Null for a link that leaves what the caller can see."""


@query("targets")
def targets(request: Targets, view: View) -> Resolved:
    """Find each link's note, attachment or folder. Case counts only where it tells two apart."""

    @cache
    def called(name: str) -> list[str]:
        files = filter(view.sees, files_called(view.index, name))
        return sorted(files, key=lambda file: (file.count("/"), file))

    def resolve(mention: Mention) -> Target | None:
        if len(mention.name) > view.settings.max_path_bytes:
            return None
        name = unicodedata.normalize("NFC", mention.name)
        tried = [_joined(request.folder, name), *([_joined("", name)] if mention.wiki else [])]
        places = [place for place in tried if place is not None and view.sees(f"{place}/")]
        for place in places:
            for file in (f"{place}.md", place):
                like = [each for _, each in view.index.files_named_like(file) if view.sees(each)]
                if like:
                    return _file(file if file in like else like[0])
        if mention.wiki:
            for ending in (folded(f"/{name}.md"), folded(f"/{name}")):
                for file in called(ending.rpartition("/")[2]):
                    if folded(f"/{file}").endswith(ending):
                        return _file(file)
        if not places:
            return None
        if view.index.has_folder(places[0]):
            return Target(path=places[0], kind="folder")
        return Target(path=printed(places[0]), kind="missing")

    return Resolved(items=[resolve(mention) for mention in request.mentions])


def _joined(folder: str, name: str) -> str | None:
    path = posixpath.normpath(posixpath.join(folder, name).lstrip("/"))
    return None if path.partition("/")[0] == ".." else "" if path == "." else path


def _file(file: str) -> Target:
    return Target(path=printed(file), kind=kind_of(file))
