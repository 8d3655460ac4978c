"""Names that go in because they came from a real disk, though a request could not have made them."""

from collections.abc import Collection, Iterator

from notestore.imports.report import Notice
from notestore.paths import folders_of, portable
from notestore.workspace.view import View

_TWIN = "Its name differs from another only by case, so a clone on macOS or Windows cannot hold both."


def name_warnings(files: Collection[str], view: View) -> Iterator[Notice]:
    for folder in sorted({folder for file in files for folder in folders_of(file)}):
        if any(not file.startswith(f"{folder}/") for file in view.index.files_in_folders_like(folder)):
            yield Notice.of(f"{folder}/", _TWIN)
    for file in files:
        if len(view.index.files_named_like(file)) > 1:
            yield Notice.of(file, _TWIN)
        if any(portable(segment) != segment for segment in file.split("/")):
            yield Notice.of(file, "Windows cannot check out this name.")
