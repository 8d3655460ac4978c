"""An export on disk. It is made under a hidden name, and gets its own only once it is whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from notestore.durable import sync_folder
from notestore.errors import Exists, InvalidRequest
from notestore.export.archive import Archive
from notestore.export.contents import Contents, Export, Manifest, export, manifest_of
from notestore.progress import Progress, unwatched
from notestore.store import Access

_OTHER_ARCHIVES = (".7z", ".bz2", ".gz", ".rar", ".tar", ".tgz", ".xz", ".zst")


def save_export(
    access: Access, destination: Path, progress: Progress = unwatched, **fields: object
) -> Contents:
    """Write a .zip, a .bundle, or else a folder. `fields` are those of `Export`, less its format."""
    suffix = destination.suffix.lower()
    request = export.parse(fields | {"format": "bundle" if suffix == ".bundle" else "zip"}, python_names=True)
    if suffix in _OTHER_ARCHIVES:
        message = f"An export cannot be a {suffix} file."
        raise InvalidRequest(message, hint="Name a .zip, a .bundle or a folder.")
    if Path(os.path.realpath(destination)).is_relative_to(access.store.data):
        raise InvalidRequest(f"{destination} is inside the data folder.", hint="Export to somewhere else.")
    save = _save_file if suffix in (".zip", ".bundle") else _save_folder
    return save(access, request, destination, progress)


def _save_file(access: Access, request: Export, destination: Path, progress: Progress) -> Contents:
    if os.path.lexists(destination):
        raise _taken(destination)
    with (
        closing(Archive(access, request, progress)) as archive,
        _staging(destination, destination.parent) as stage,
    ):
        _write(stage / "export", archive)
        try:
            # Renaming would replace what has appeared meanwhile, and some file systems cannot link.
            destination.touch(exist_ok=False)
        except FileExistsError:
            raise _taken(destination) from None
        (stage / "export").replace(destination)
    return archive.contents


def _save_folder(access: Access, request: Export, destination: Path, progress: Progress) -> Contents:
    # An empty folder is filled, not replaced: it may be a mount point, or where the user's shell is.
    filling = os.path.lexists(destination)
    if filling and (not destination.is_dir() or any(destination.iterdir())):
        raise _taken(destination)
    beside = destination if filling else destination.parent
    with manifest_of(access, request) as manifest, _staging(destination, beside) as stage:
        _write_files(manifest, tree := stage / "export", progress)
        if filling:
            if list(destination.iterdir()) != [stage]:
                raise _taken(destination)
            for name in os.listdir(tree):
                (tree / name).rename(destination / name)
        elif os.path.lexists(destination):
            raise _taken(destination)
        else:
            tree.rename(destination)
    return manifest.contents


def _write_files(manifest: Manifest, tree: Path, progress: Progress) -> None:
    tree.mkdir()
    done = 0
    for file in manifest.files():
        path = tree / file.name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(manifest.read(file)) as pieces:
                _write(path, pieces)
        except (FileExistsError, NotADirectoryError):
            message = f"This file system cannot tell {file.name} from another name in the workspace."
            raise Exists(message, hint="Move one of the two, or export to a .zip.") from None
        os.utime(path, ns=(file.time * 1_000_000,) * 2)
        progress("Exporting", done := done + file.blob.size, manifest.contents.size)
    for folder, _, _ in os.walk(tree):
        sync_folder(folder)


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("xb") as stream:
        stream.writelines(pieces)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _staging(destination: Path, folder: Path) -> Iterator[Path]:
    stage = folder / f".notestore-export-{secrets.token_hex(4)}"
    try:
        stage.mkdir(mode=0o700, parents=True)
        yield stage
        sync_folder(folder)
    except OSError as error:
        # The hidden name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, str(destination)) from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _taken(destination: Path) -> Exists:
    return Exists(
        f"{destination} exists, and an export never writes over anything.",
        hint="Name a new file, or a new or empty folder.",
    )
