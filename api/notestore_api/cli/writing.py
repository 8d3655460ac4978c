"""notestore write"""

import codecs
import re
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from notestore.change import Revision
from notestore.errors import Conflict, InvalidPatch, InvalidRequest, TooLarge
from notestore.imports.content import check_encoding
from notestore.operations import writing
from notestore.operations.base_revision import current_head
from notestore.operations.models import Written
from notestore.operations.workspaces import DEFAULT
from notestore.paths import kind_of
from notestore.store import Access
from notestore.text.diff import unified_diff
from notestore.workspace.draft import Draft, checked_line
from notestore.workspace.names import require_no_twin, require_portable
from notestore.workspace.view import View
from notestore_api.cli.decoding import decoded
from notestore_api.cli.editor import TypedFile, run_editor
from notestore_api.cli.options import AsJson, Data, Reason, Run, WorkspaceName, examples, open_workspace
from notestore_api.cli.output import print_json, print_notice, visible
from notestore_api.cli.targets import complete_path

app = typer.Typer()


@dataclass(frozen=True)
class _Order:
    access: Access
    path: str
    base: int | None
    reason: str
    run: str | None

    @property
    def fields(self) -> dict[str, object]:
        return {"path": self.path, "reason": self.reason, "run": self.run, "base_revision": self.base}

    def live_head(self, view: View) -> Revision | None:
        head = view.index.at_file(view.file(self.path))
        return None if head is None or head.tombstone else head


@app.command(
    epilog=examples(
        "notestore write plan                      # create or change it in your editor",
        'notestore write plan plan.md -m "draft"   # create it from a file',
        "notestore write plan plan.md --base 3     # replace revision 3",
        "date | notestore write log --append",
    )
)
def write(
    path: Annotated[str, typer.Argument(help="The note.", autocompletion=complete_path)],
    file: Annotated[
        Path | None, typer.Argument(help="The text; - for standard input. Without it, a pipe or the editor.")
    ] = None,
    base: Annotated[int | None, typer.Option(help="The revision that you read and mean to replace.")] = None,
    force: Annotated[bool, typer.Option("--force", "-f", help="Replace whatever is there.")] = False,
    append: Annotated[bool, typer.Option("--append", "-a", help="Add the text at the end.")] = False,
    edit: Annotated[bool, typer.Option("--edit", "-e", help="Open the editor even in a pipe.")] = False,
    encoding: Annotated[str | None, typer.Option(help="Of the text, if it is not UTF-8.")] = None,
    reason: Reason = "written from the command line",
    run: Run = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Write a note from a file, from standard input, or in $EDITOR.

    A file or standard input replaces a note only with --base or --force. In the editor, what others
    change meanwhile is kept. Text that could not be written is left in a file, which is named.
    """
    if force and (append or base is not None):
        raise InvalidRequest("--force does not go with --base or --append.", hint="Leave it out.")
    if edit and (file or append):
        raise InvalidRequest("--edit does not go with a file or --append.", hint="Leave it out.")
    encoding = check_encoding(encoding)
    with open_workspace(data, workspace) as access:
        order = _Order(access, path, base, reason, run)
        access.read(lambda view: _check_early(order, view))
        if edit or (file is None and not append and sys.stdin.isatty()):
            written = _from_editor(order, force)
        else:
            written = _from_input(order, None if file == Path("-") else file, encoding, force, append)
    if written is None:
        print_notice("Nothing was changed, so nothing was written. An editor with a window may need --wait.")
    elif as_json:
        print_json(written)
    else:
        merged = isinstance(written, writing.Edited) and written.rebased
        also = " It had changed meanwhile; both changes are kept." if merged else ""
        print(visible(f"Wrote {written.path}, revision {written.revision}.{also}"))


def _check_early(order: _Order, view: View) -> None:
    """Refuse what can be refused before anyone has typed."""
    checked_line(order.reason, "reason", view.settings.max_reason_chars)
    if order.live_head(view) is None and not order.base:
        require_portable(view, view.file(order.path))
        require_no_twin(view, view.file(order.path))
        _require_no_attachment(order.path, view)


def _require_no_attachment(path: str, view: View) -> None:
    """A note of the same name would pass for the attachment's new revision, and hide it from `read`."""
    if kind_of(path) == "attachment":
        head = view.index.at_file(view.file(path, "attachment"))
        if head and not head.tombstone:
            raise InvalidRequest(
                f"{head.path} is an attachment, and write makes notes.",
                hint=f"To replace it, use notestore import --update. For a note, write {head.path}.md.",
            )


def _from_input(order: _Order, file: Path | None, encoding: str | None, force: bool, append: bool) -> Written:
    limit = order.access.store.settings.max_note_bytes
    # UTF-16 takes up to twice the room of the same text in UTF-8, and a mark.
    with file.open("rb") if file else nullcontext(sys.stdin.buffer) as source:
        given = source.read(2 * limit + 3)
    if not given and file is None:
        # The likeliest cause is a command that failed earlier in the pipe.
        hint = "For the editor, add --edit. For an empty note, give /dev/null as the file."
        raise InvalidRequest("There is no text on standard input, so nothing was written.", hint=hint)
    if len(given) > 2 * limit + 2:
        message = f"The text is over {limit:,} bytes, the limit for a note."
        raise TooLarge(message, hint="Split it into smaller ones.")
    try:
        return _put(order, _decoded(given, encoding, append=append), force=force, append=append)
    except Exception:
        if given and not (file and file.is_file()):
            _tell_kept(TypedFile("note.md", given))
        raise


def _put(order: _Order, text: str, *, force: bool, append: bool = False) -> Written:
    def plan(draft: Draft) -> Written:
        """Inside the write, so that nobody can come between looking at the head and replacing it."""
        head, fields = order.live_head(draft), order.fields
        if append and head:
            request = writing.edit.parse(fields | {"append": text}, python_names=True)
            return writing.edit.plan(request, draft).reply
        if force and head:
            fields["base_revision"] = head.seq
        return writing.write.plan(
            writing.write.parse(fields | {"content": text}, python_names=True), draft
        ).reply

    if append and not text:
        raise InvalidRequest("There is no text to append.", hint="Give a file, or pipe the text in.")
    return order.access.write(plan)


def _from_editor(order: _Order, force: bool) -> Written | None:
    def opened(view: View) -> tuple[Revision | None, str]:
        file = view.file(order.path)
        head = current_head(view, file, order.base, None) if order.base else order.live_head(view)
        return head, view.text(head)

    head, before = order.access.read(opened)
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", order.path.removesuffix(".md").rpartition("/")[2]).strip("-")
    typed = TypedFile(f"{name[:80] or 'note'}.md", before.encode())
    try:
        run_editor(typed.path)
        after = _decoded(typed.path.read_bytes())
        if after == before:
            written = None
        elif head is None or force:
            written = _put(order, after, force=force)
        else:
            written = _replace(order, head, before, after)
    except BaseException:
        if typed.path.exists() and typed.path.read_bytes() != before.encode():
            _tell_kept(typed)
        else:
            typed.discard()
        raise
    typed.discard()
    return written


def _replace(order: _Order, head: Revision, before: str, after: str) -> Written:
    fields = order.fields | {"id": head.note, "base_revision": head.seq}
    try:
        return writing.write(order.access, content=after, **fields)
    except Conflict as conflict:
        cells = order.access.store.settings.max_diff_cells
        try:
            patch = unified_diff(before, after, old_file=head.file, new_file=head.file, max_cells=cells)
            return writing.edit(order.access, patch=patch, **fields)
        except (Conflict, InvalidPatch, TooLarge):
            raise conflict from None


def _tell_kept(typed: TypedFile) -> None:
    print_notice(f"Your text is kept in {typed.path}")


def _decoded(given: bytes, encoding: str | None = None, *, append: bool = False) -> str:
    """A whole note keeps UTF-8's byte order mark, so that what `read` printed goes back in unchanged."""
    hint = "Name its encoding, such as --encoding windows-1252. If it is not text, use notestore import."
    keeps_mark = given.startswith(codecs.BOM_UTF8) and not (encoding or append)
    return ("\ufeff" if keeps_mark else "") + decoded(given, encoding, hint=hint)
