"""notestore write"""

import codecs
import re
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from notestore.errors import InvalidRequest, NotestoreError, NotFound, TooLarge
from notestore.library.client import Client
from notestore.operations import writing
from notestore.operations.writing import Edited, Saved
from notestore.settings import Settings
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.decoding import decoded
from notestore_api.cli.editor import TypedFile, run_editor
from notestore_api.cli.options import AsJson, Data, Reason, Run, Section, examples
from notestore_api.cli.output import print_done, print_fields_error, print_json, print_notice
from notestore_api.cli.targets import complete_path, head_of, live_head

app = typer.Typer()

_STEP = re.compile(r"^Operation \d+ \(\w+\): ")


@dataclass(frozen=True)
class _Order:
    client: Client
    path: str
    section: str | None
    base: int | None
    force: bool
    reason: str
    run: str | None

    def append(self, text: str) -> Edited:
        fields = {"append": text, "section": self.section, "create": self.section is None}
        return self.client(writing.edit, base_revision=self.base, **self._fields, **fields)

    def replace(self, text: str, base: int | None, *, note: str | None = None, merge: bool) -> Saved | Edited:
        if self.section is not None:
            base = head_of(self.client, path=self.path).revision if self.force else base
            fields = {"section": self.section, "replace": text, "id": note}
            return self.client(writing.edit, base_revision=base, **self._fields, **fields)
        how = {"overwrite": True} if self.force else {"base_revision": base, "id": note, "merge": merge}
        return self.client(writing.write, content=text, **self._fields, **how)

    def replace_with_heading(self, before: str, after: str, base: int | None, note: str | None) -> Edited:
        """The editor shows a section's heading, so a change to that counts too."""
        if after and before.endswith("\n") and not after.endswith("\n"):
            after += "\r\n" if before.endswith("\r\n") else "\n"
        fields = {"section": self.section, "expect": before, "replace": after, "id": note}
        return self.client(writing.edit, base_revision=base, **self._fields, **fields)

    @property
    def _fields(self) -> dict[str, object]:
        return {"path": self.path, "reason": self.reason, "run": self.run}


@app.command(
    epilog=examples(
        "notestore write plan                      # create or change it in your editor",
        'notestore write plan plan.md -m "draft"   # create it from a file',
        "notestore write plan plan.md --base 3     # replace revision 3",
        "notestore write plan --section Budget     # only that section, in your editor",
        "date | notestore write log --append",
    )
)
def write(
    path: Annotated[str, typer.Argument(help="The note.", autocompletion=complete_path)],
    file: Annotated[
        Path | None, typer.Argument(help="The text; - for standard input. Without it, a pipe or the editor.")
    ] = None,
    base: Annotated[int | None, typer.Option(help="The revision that you read and mean to replace.")] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="With --base: keep what others have changed since.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", "-f", help="Replace whatever is there.")] = False,
    append: Annotated[bool, typer.Option("--append", "-a", help="Add the text at the end.")] = False,
    section: Section = None,
    edit: Annotated[bool, typer.Option("--edit", "-e", help="Open the editor even in a pipe.")] = False,
    encoding: Annotated[str | None, typer.Option(help="Of the text, if it is not UTF-8.")] = None,
    reason: Reason = "written from the command line",
    run: Run = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Write a note from a file, from a pipe, or in $EDITOR.

    A file or standard input replaces text only with --base or --force. In the editor, what others
    change meanwhile is kept. Text that could not be written is left in a file, which is named.
    """
    in_editor = edit or (file is None and not append and sys.stdin.isatty())
    if force and (append or base is not None):
        raise InvalidRequest("--force does not go with --base or --append.", hint="Leave it out.")
    if edit and (file or append):
        raise InvalidRequest("--edit does not go with a file or --append.", hint="Leave it out.")
    if merge and base is None:
        raise InvalidRequest("--merge goes with --base.", hint="Give the revision that you started from.")
    if encoding is not None:
        from notestore.imports.content import check_encoding

        encoding = check_encoding(encoding)
    written: Saved | Edited | None
    if in_editor:
        with open_client(url, data, workspace) as client:
            _require_no_attachment(client, path)
            written = _from_editor(_Order(client, path, section, base, force, reason, run))
    else:
        given = _read_input(None if file == Path("-") else file)
        try:
            text = _decoded(given, encoding, part=append or section is not None)
            if append and not text:
                raise InvalidRequest("There is no text to append.", hint="Give a file, or pipe the text in.")
            if section is not None and base is None and not (force or append):
                message = "A section is replaced only with --base or --force."
                raise InvalidRequest(message, hint="To add to it, give --append.")
            with open_client(url, data, workspace) as client:
                _require_no_attachment(client, path)
                order = _Order(client, path, section, base, force, reason, run)
                written = order.append(text) if append else order.replace(text, base, merge=merge)
        except BaseException:
            if given and not (file and file != Path("-") and file.is_file()):
                _tell_kept(TypedFile("note.md", given))
            raise
    if written is None:
        print_notice("Nothing was changed, so nothing was written. An editor with a window may need --wait.")
    else:
        print_written(written, as_json)


def print_written(written: Saved | Edited, as_json: bool) -> None:
    if as_json:
        print_json(written)
        return
    merged = written.rebased if isinstance(written, Edited) else written.merged
    also = " It had changed meanwhile; both changes are kept." if merged else ""
    print_done(written, f"Wrote {written.path}, revision {written.revision}.{also}")
    print_fields_error(written.path, written.fields_error)
    for warning in written.warnings if isinstance(written, Edited) else ():
        print_notice(warning)


def _require_no_attachment(client: Client, path: str) -> None:
    """Whoever types an attachment's path means that, and not a new note whose path reads the same."""
    if (head := live_head(client, path, "attachment")) and not live_head(client, path):
        raise InvalidRequest(
            f"{head.path} is an attachment, and write makes notes.",
            hint=f"To replace it, use notestore import --update. For a note, write {head.path}.md.",
        )


def _read_input(file: Path | None) -> bytes:
    """The limit for a note is the store's to apply. This one ends an input that never would."""
    limit = Settings().max_body_bytes
    with file.open("rb") if file else nullcontext(sys.stdin.buffer) as source:
        given = source.read(limit + 1)
    if not given and file is None:
        # The likeliest cause is a command that failed earlier in the pipe.
        hint = "For the editor, add --edit. For an empty note, give /dev/null as the file."
        raise InvalidRequest("There is no text on standard input, so nothing was written.", hint=hint)
    if len(given) > limit:
        message = f"The text is over {limit:,} bytes, far above the limit for a note."
        raise TooLarge(message, hint="Split it into smaller ones.")
    return given


def _from_editor(order: _Order) -> Saved | Edited | None:
    from notestore.operations.reading import read

    try:
        note = order.client(read, path=order.path, section=order.section, run=order.run)
        before, note_id, base = note.content, note.id, note.revision
    except NotFound:
        if order.section is not None:
            raise
        before, note_id, base = "", None, None
    base = base if order.base is None else order.base
    _check_writable(
        order,
        base,
        before if order.section is None else order.client(read, path=order.path, run=order.run).content,
    )
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", order.path.removesuffix(".md").rpartition("/")[2]).strip("-")
    typed = TypedFile(f"{name[:80] or 'note'}.md", before.encode())
    try:
        run_editor(typed.path)
        after = _decoded(typed.path.read_bytes(), part=order.section is not None)
        if after == before:
            written = None
        elif order.section is None or order.force:
            written = order.replace(after, base, note=note_id, merge=bool(base))
        else:
            written = order.replace_with_heading(before, after, base, note_id)
    except BaseException:
        if typed.path.exists() and typed.path.read_bytes() != before.encode():
            _tell_kept(typed)
        else:
            typed.discard()
        raise
    typed.discard()
    return written


def _check_writable(order: _Order, base: int | None, text: str) -> None:
    """Meet a refusal before anyone has typed, by a dry run of writing the text that is there."""
    from notestore.operations.batch import batch

    step = {"op": "write", "path": order.path, "content": text, "base_revision": base}
    try:
        order.client(batch, operations=[step], dry_run=True, reason=order.reason, run=order.run)
    except NotestoreError as error:
        raise type(error)(_STEP.sub("", error.message), hint=error.hint, **error.details) from None


def _tell_kept(typed: TypedFile) -> None:
    print_notice(f"Your text is kept in {typed.path}")


def _decoded(given: bytes, encoding: str | None = None, *, part: bool) -> str:
    """A whole note keeps UTF-8's byte order mark, so that what `read` printed goes back in unchanged."""
    hint = "Name its encoding, such as --encoding windows-1252. If it is not text, use notestore import."
    keeps_mark = given.startswith(codecs.BOM_UTF8) and not (encoding or part)
    return ("\ufeff" if keeps_mark else "") + decoded(given, encoding, hint=hint)
