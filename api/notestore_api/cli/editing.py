"""notestore edit"""

import json
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.operations import writing
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, Reason, Run, Section, examples
from notestore_api.cli.targets import Target, find_head
from notestore_api.cli.writing import print_written

app = typer.Typer()


@app.command(
    epilog=examples(
        "notestore edit plan --set status=done --set priority=2 --unset due",
        'notestore edit plan --set \'tags=["work", "q3"]\'',
        "notestore edit plan --expect 'on Monday' --replace 'on Friday' --section Travel",
        "notestore edit plan --section Tasks --append '- [ ] book the ferry'",
    )
)
def edit(
    path: Target,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="Set a field, to text or to JSON. Repeatable."),
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Remove a field. Repeatable.")
    ] = None,
    expect: Annotated[str | None, typer.Option(metavar="TEXT", help="Text that stands there once.")] = None,
    replace: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What takes the place of --expect, or with --base of the section."),
    ] = None,
    append: Annotated[str | None, typer.Option(metavar="TEXT", help="A line to add at the end.")] = None,
    section: Section = None,
    base: Annotated[
        int | None, typer.Option(help="The revision that you read. Refuse if that part has changed since.")
    ] = None,
    reason: Reason = "edited from the command line",
    run: Run = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Change a note's fields, or a piece of its text. The rest stays byte for byte."""
    if not (set_ or unset) and (expect, replace, append) == (None, None, None):
        hint = "Give --set, --unset, --append, or --expect and --replace. For your editor: notestore write"
        raise InvalidRequest("What should be changed?", hint=hint)
    if replace is not None and expect is None and base is None:
        hint = "Give the text to replace with --expect, or for a whole section the revision that you read."
        raise InvalidRequest("--replace goes with --expect, or with --section and --base.", hint=hint)
    fields = {"set": dict(map(_assignment, set_)) if set_ else None, "unset": unset or None}
    texts = {"expect": expect, "replace": replace, "append": append, "section": section}
    with open_client(url, data, workspace) as client:
        head = find_head(client, path)
        if head.kind != "note":
            raise InvalidRequest(f"{head.path} is an attachment.", hint="Only a note can be edited.")
        if base is None and (append is None or set_ or unset):
            base = head.revision
        note = {"path": head.path, "id": head.id, "base_revision": base}
        edited = client(writing.edit, reason=reason, run=run, **note, **fields, **texts)
    print_written(edited, as_json)


def _assignment(typed: str) -> tuple[str, object]:
    name, equals, value = typed.partition("=")
    if not (equals and name.strip()):
        raise InvalidRequest(f"--set {typed} is not FIELD=VALUE.", hint="Give one such as status=done.")
    return name.strip(), _value(value)


def _value(typed: str) -> object:
    """JSON where it is meant as JSON. A link, and a number that would change its spelling, are text."""
    is_json = typed.startswith(('"', "[", "{")) and not typed.startswith("[[")
    try:
        value = json.loads(typed, parse_constant=str)
    except (ValueError, RecursionError):
        if not is_json:
            return typed
        hint = 'Write a list as ["a", "b"]. If it is text, put all of it in double quotes.'
        raise InvalidRequest(f"The value {typed} starts as JSON does, but is not JSON.", hint=hint) from None
    return value if is_json or (not isinstance(value, list) and json.dumps(value) == typed) else typed
