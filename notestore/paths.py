"""From the paths that callers send to files in the tree, and back.

Inside the library a note is named by its *file* (`notes/a.md`), which also tells its kind.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from notestore.errors import InvalidPath
from notestore.hints import Advice
from notestore.settings import Settings

Kind = Literal["note", "attachment"]

MARKDOWN = re.compile(r"\.(md|markdown|mdown|mkd)\Z", re.IGNORECASE | re.ASCII)

_PLAIN = re.compile(r"\w[\w .-]*+(?:/\w[\w .-]*+)*+", re.ASCII)
"""Most names. None of the checks below can refuse or change one of these."""
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\\]")
# HFS+ skips these when it compares names, so they can hide a leading dot.
_HIDDEN_DOT = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]*\.")
# The short names under which NTFS knows .git, .gitmodules and .gitattributes.
_SHORT_NAME = re.compile(
    r"(git~1|git(mod|att)~[1-4]"
    r"|(?=[^ .:]{8}([ .:]|$))(|g|gi|gi7|gi7e|gi7eb|gi7eba|gi7d|gi7d2|gi7d29)~[1-9]\d*)"
    r"[ .]*(:.*)?",
    re.IGNORECASE,
)
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')
_DEVICE = re.compile(r"^(aux|con|conin\$|conout\$|nul|prn|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)


def kind_of(file: str) -> Kind:
    return "note" if file.endswith(".md") else "attachment"


def note_name(name: str) -> str:
    """The name under which a file is imported. Markdown with another ending, such as a.MD, is a note too."""
    return MARKDOWN.sub(".md", name)


def printed(file: str) -> str:
    """The path that replies show for a file."""
    return file if file.endswith(".md.md") else file.removesuffix(".md")


def folded(file: str) -> str:
    """What is left of a name on a file system that ignores case."""
    return unicodedata.normalize("NFC", file.lower().replace("ς", "σ"))


def folders_of(file: str) -> Iterator[str]:
    """The folders above a file, outermost first."""
    end = file.find("/")
    while end != -1:
        yield file[:end]
        end = file.find("/", end + 1)


def spelling(file: str, name: str) -> str:
    """How a file spells `name`, which in some case is that file or a folder above it."""
    return "/".join(file.split("/")[: name.count("/") + 1])


def is_inside(file: str, folder: str) -> bool:
    """The empty folder is the whole workspace."""
    return not folder or file.startswith(folder + "/")


def parse_file(path: str, kind: Kind, settings: Settings) -> str:
    if kind == "note":
        stem = path.removesuffix(".md")
        if not stem or stem.endswith("/"):
            raise InvalidPath("The path has no name at its end.", hint="Give a path such as notes/plan.")
        return parse_name(stem + ".md", settings)
    if kind_of(path) == "note":
        raise InvalidPath("A file that ends in .md is a note.", hint=Advice.NOT_AN_ATTACHMENT())
    return parse_name(path, settings)


def parse_folder(path: str, settings: Settings) -> str:
    return parse_name(path.removesuffix("/"), settings)


def parse_name(name: str, settings: Settings) -> str:
    """Normalise the full name of a file or folder, and refuse what no workspace may hold."""
    is_short = len(name) <= settings.max_name_bytes and len(name) <= settings.max_path_bytes
    if is_short and name.count("/") < settings.max_depth and _PLAIN.fullmatch(name):
        return name
    # Normalising shrinks a name to a third at most, and is slow on a long run of accents.
    if len(name) > 4 * settings.max_path_bytes:
        raise _too_long(settings)
    if found := _FORBIDDEN.search(name):
        raise InvalidPath(
            f"The path holds the character {found[0]!a}.",
            hint="Leave out control characters and backslashes; folders are separated by /.",
        )
    name = unicodedata.normalize("NFC", name)
    if len(name.encode()) > settings.max_path_bytes:
        raise _too_long(settings)
    segments = name.split("/")
    if len(segments) > settings.max_depth:
        raise InvalidPath(f"The path is over {settings.max_depth} levels deep.", hint="Use fewer folders.")
    for segment in segments:
        _check_segment(segment, settings)
    return name


def _too_long(settings: Settings) -> InvalidPath:
    return InvalidPath(f"The path is over {settings.max_path_bytes} bytes long.", hint="Use a shorter path.")


def _check_segment(segment: str, settings: Settings) -> None:
    if not segment:
        raise InvalidPath("The path has an empty segment.", hint="Remove leading, trailing and doubled /.")
    if _HIDDEN_DOT.match(segment):
        raise InvalidPath(f"{segment} starts with a dot.", hint="Choose a name that does not.")
    if "~" in segment and _SHORT_NAME.fullmatch(segment):
        raise InvalidPath(f"On Windows, {segment} names one of git's own files.", hint="Choose another name.")
    if (size := len(segment.encode())) > settings.max_name_bytes:
        raise InvalidPath(
            f"The name {segment} is {size} bytes long; the limit is {settings.max_name_bytes}.",
            hint="Use a shorter name. The .md of a note counts.",
        )


@lru_cache(maxsize=256)
def portable(segment: str) -> str:
    """The nearest spelling of one name that Windows can check out."""
    return _DEVICE.sub(lambda device: f"{device[1]}_", _NOT_ON_WINDOWS.sub("-", segment)).rstrip(" .") or "-"
