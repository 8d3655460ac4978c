"""Where each page is."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode

from notestore.operations.browsing import Item
from notestore.operations.link_targets import Target
from notestore.operations.view_links import shows_picture
from notestore.paths import folders_of, is_inside
from notestore_api.web.prose.unlinked import PICTURE


def address(route: str, /, **query: object) -> str:
    """A route with a query string. Fields that are None or empty are left out."""
    given = {name.rstrip("_"): value for name, value in query.items() if value not in (None, "")}
    return quote(route) + ("?" + urlencode(given, safe="/:") if given else "")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


@dataclass(frozen=True)
class Addresses:
    """The addresses of notes, folders and attachments, for a reader who is signed in."""

    top: str = ""
    """The folder that the reader is limited to."""

    def note(self, path: str) -> str:
        return self._of("notes", path)

    def file(self, path: str) -> str:
        return self._of("files", path)

    def folder(self, path: str) -> str:
        return self._of("folders", path) if self.holds(path) else self.home

    @property
    def home(self) -> str:
        return "/"

    def holds(self, path: str) -> bool:
        """Whether a path lies below the reader's top folder."""
        return bool(path) and is_inside(path, self.top)

    def above(self, path: str) -> list[str]:
        """The folders between the top and a path."""
        return [folder for folder in folders_of(path) if self.holds(folder)]

    def item(self, item: Item) -> str:
        if item.kind == "attachment":
            return f"/history/{item.id}"
        return self.folder(item.path) if item.kind == "folder" else self.note(item.path)

    def target(self, target: Target) -> str | None:
        if target.kind == "folder":
            return self.folder(target.path)
        return self.file(target.path) if target.kind == "attachment" else self.note(target.path)

    def tag(self, name: str) -> str | None:
        return address("/search", tag=name)

    def image(self, path: str, mark: str) -> str | None:
        """`mark` names the image within the note that embeds it."""
        return self.file(path)

    def _of(self, route: str, path: str) -> str:
        return address(f"/{route}/{path}")


@dataclass(frozen=True)
class SharedAddresses(Addresses):
    """For a view link's visitor. They do not name the folders above the top."""

    link: str = ""

    @property
    def home(self) -> str:
        return self.link

    def item(self, item: Item) -> str:
        return self.file(item.path) if item.kind == "attachment" else super().item(item)

    def target(self, target: Target) -> str | None:
        return None if target.kind == "missing" else super().target(target)

    def tag(self, name: str) -> None:
        return None

    def _of(self, route: str, path: str) -> str:
        return self.link + super()._of(route, path.removeprefix(f"{self.top}/"))


@dataclass(frozen=True)
class SharedNoteAddresses(SharedAddresses):
    """For the visitor of a link to one note, whose file is the top. Only its pictures have an address."""

    def target(self, target: Target) -> None:
        return None

    def image(self, path: str, mark: str) -> str | None:
        shown = PICTURE.search(path) and shows_picture(self.top, path)
        return f"{self.link}/images/{mark}" if shown else None
