"""notestore settings"""

import unicodedata
from typing import Annotated

import typer

from notestore.control.workspaces import WorkspaceSettings
from notestore.errors import NotFound
from notestore.operations.settings import change_settings, describe
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, DryRun, examples
from notestore_api.cli.output import print_json, print_notice, print_table

app = typer.Typer()


def _names(metavar: str, help_: str) -> object:
    return typer.Option(metavar=metavar, help=f"{help_} Repeatable.")


@app.command(
    epilog=examples(
        "notestore settings",
        "notestore settings --language german",
        "notestore settings --read-only-path handbook --read-only-field owner",
        "notestore settings --writable-path handbook",
    )
)
def settings(
    language: Annotated[
        str | None, typer.Option(help="The language whose word forms search matches, such as german.")
    ] = None,
    read_only_path: Annotated[
        list[str] | None, _names("PATH", "Let only a master change this note or folder.")
    ] = None,
    writable_path: Annotated[list[str] | None, _names("PATH", "Remove that rule.")] = None,
    read_only_field: Annotated[
        list[str] | None, _names("FIELD", "Let only a master change this front matter field.")
    ] = None,
    writable_field: Annotated[list[str] | None, _names("FIELD", "Remove that rule.")] = None,
    dry_run: DryRun = False,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Show or change a workspace's language and read-only rules."""
    with open_client(url, data, workspace) as client:
        described = client(describe)
        now = described.settings
        changes: dict[str, object] = {} if language is None else {"language": language}
        if read_only_path or writable_path:
            changes["read_only_paths"] = _changed(
                now.read_only_paths, _paths(read_only_path), _paths(writable_path)
            )
        if read_only_field or writable_field:
            changes["read_only_fields"] = _changed(
                now.read_only_fields, read_only_field or [], writable_field or []
            )
        revision = described.settings_revision
        changed = (
            client(change_settings, expected_revision=revision, dry_run=dry_run, **changes)
            if changes
            else None
        )
    if as_json:
        print_json(changed or now)
        return
    _print_settings(changed or now)
    for path in changed.unmatched if changed else ():
        print_notice(f"There is no note or folder {path} today. The rule holds for what is put there.")
    for name in changed.unmatched_fields if changed else ():
        print_notice(f"No note has the field {name} today. The rule holds for any that gains it.")
    if changed and dry_run:
        print_notice("This was a dry run.")


def _paths(typed: list[str] | None) -> list[str]:
    return [unicodedata.normalize("NFC", path.removesuffix("/")) for path in typed or ()]


def _changed(rules: tuple[str, ...], added: list[str], removed: list[str]) -> list[str]:
    for rule in removed:
        if rule not in rules:
            raise NotFound(f"There is no read-only rule for {rule}.", hint="notestore settings lists them.")
    return list(dict.fromkeys([*(rule for rule in rules if rule not in removed), *added]))


def _print_settings(settings: WorkspaceSettings) -> None:
    rows = [("language", settings.language)]
    rows += [("read-only path", path) for path in settings.read_only_paths]
    rows += [("read-only field", name) for name in settings.read_only_fields]
    print_table(("setting", "value"), rows)
