"""Turning a snapshot's pieces back into a database and repositories, checking each on the way."""

import gzip
import os
import shutil
import subprocess
import zlib
from pathlib import Path

from notestore.backup.pieces import receive_file
from notestore.backup.snapshots import DAMAGE_HINT, Bundle, History, Snapshot, damaged
from notestore.control.database import ControlFile
from notestore.control.workspaces import Workspaces
from notestore.durable import sync_folder
from notestore.errors import Corrupt
from notestore.git.program import complaint, run_git
from notestore.git.repository import Repository, empty_repository
from notestore.progress import Progress
from notestore.storage.blobs import Destination
from notestore.verify.data_folder import check_repository
from notestore.verify.databases import check_control


def load_control(source: Destination, snapshot: Snapshot, folder: Path, progress: Progress) -> ControlFile:
    """Migrated to this version. Its connection is the caller's to close."""
    packed, file = folder / "control.gz", folder / "control.sqlite"
    receive_file(source, snapshot.control, packed, progress)
    try:
        with gzip.open(packed) as stream, file.open("wb") as plain:
            shutil.copyfileobj(stream, plain)
        control = ControlFile(file)
        check_control(control.connection)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged(snapshot.control.file, "cannot be unpacked") from error
    except Corrupt as error:
        raise damaged(snapshot.control.file, f"cannot be used: {error.message.removesuffix('.')}") from error
    listed = {(record.name, record.id) for record in Workspaces(control).all()}
    if listed != {(history.name, history.id) for history in snapshot.workspaces}:
        raise damaged(snapshot.control.file, "lists other workspaces than its snapshot does")
    return control


def load_repository(source: Destination, history: History, folder: Path, progress: Progress) -> Repository:
    """Durable, and checked as `verify` would."""
    repository = empty_repository(folder / f"{history.name}.git")
    for bundle in history.bundles:
        unbundle(source, bundle, repository, progress)
    for inner, _, _ in os.walk(repository.path):
        sync_folder(inner)
    if problem := next(check_repository(repository, progress), None):
        chain = f"workspaces/{history.name}/{history.chain}"
        raise Corrupt(f"{chain} in the backup is damaged. {problem.message}", hint=DAMAGE_HINT, file=chain)
    return repository


def unbundle(source: Destination, bundle: Bundle, repository: Repository, progress: Progress) -> None:
    """The repository has the bundles before it."""
    receive_file(source, bundle, file := repository.path.with_name("bundle"), progress)
    progress(f"Unpacking {repository.path.stem}", 0, None)
    try:
        run_git(repository.path, "bundle", "unbundle", str(file))
    except subprocess.CalledProcessError as error:
        raise damaged(bundle.file, f"could not be unpacked: {complaint(error)}") from error
    # Git takes the next bundle only if a ref reaches what that builds on.
    repository.log.set_head(bundle.tip)
    file.unlink()
