"""notestore source"""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from notestore.control.sources import Sources
from notestore.errors import NotestoreError
from notestore.model import Model
from notestore.operations.default_workspace import DEFAULT
from notestore_api.cli.hints import reworded
from notestore_api.cli.importing import Encoding, print_problems
from notestore_api.cli.options import AsJson, Data, WorkspaceName, examples, open_workspace
from notestore_api.cli.output import print_json, print_problem, print_table, visible
from notestore_api.cli.progress import progress_bar

if TYPE_CHECKING:
    from notestore.operations.source_registry import Source

app = typer.Typer(name="source", help="Keep folders in step with git repositories.", no_args_is_help=True)


@app.command(epilog=examples("notestore source add handbook https://example.com/handbook.git --every 1h"))
def add(
    folder: Annotated[str, typer.Argument(help="An empty folder. It becomes read-only to everyone else.")],
    url: Annotated[str, typer.Argument(help="A git URL, or the path of a repository.")],
    every: Annotated[str, typer.Option(help="How often a server syncs it: 30s, 1h, 1d or never.")] = "15m",
    name: Annotated[str | None, typer.Option(help="Its name in routes.", show_default="the folder's")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch.", show_default="the repository's")] = None,
    encoding: Encoding = None,
    secret: Annotated[str | None, typer.Option(help="Signs the hook.", show_default="a new one")] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Add a source, sync it once, and print its hook's secret."""
    from notestore.operations.source_registry import NewSource, add_source, describe
    from notestore.sources.syncing import sync

    with open_workspace(data, workspace) as access:
        source = add_source(
            access, folder, url, name=name, every=every, branch=branch, encoding=encoding, secret=secret
        )
        # The source is added either way, and its record holds the failure.
        with progress_bar() as show, suppress(NotestoreError):
            sync(access.store, source, "manual", progress=show)
        added = describe(access, Sources(access.store.control).get(source.id))
    if as_json:
        print_json(NewSource(**dict(added), secret=source.secret))
    else:
        print(
            visible(f"Added the source {added.name}, which keeps {added.folder}/ in step with {added.url}.")
        )
        print(f"To sync at each push, have the git host call POST {added.hook}")
        print(visible(f"with this secret, which is shown only now:\n{source.secret}"), flush=True)
    print_problems(added.problems)
    if added.error:
        print_problem("The source is added, but its first sync failed.", added.error)
        raise typer.Exit(1)


@app.command("list")
def list_(workspace: WorkspaceName = DEFAULT, data: Data = None, as_json: AsJson = False) -> None:
    """List the sources, and how the last sync of each went."""
    from notestore.operations.source_registry import list_sources

    with open_workspace(data, workspace) as access:
        found = list_sources(access)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("name", "folder", "url", "every", "synced", "state"),
            [
                (each.name, each.folder, each.url, each.every, each.synced_at, _state(each))
                for each in found.items
            ],
        )


def _state(source: "Source") -> str:
    if source.error:
        return f"error: {source.error}"
    if source.commit is None:
        return "not synced yet"
    if not source.problems:
        return f"at {source.commit[:10]}"
    first, more = source.problems[0], len(source.problems) - 1
    return (
        f"at {source.commit[:10]}, without {first.path!r}{f' and {more} more' if more else ''}: {first.cause}"
    )


@app.command("sync")
def sync_(
    name: Annotated[str | None, typer.Argument(help="A source or its folder.", show_default="all")] = None,
    force: Annotated[bool, typer.Option("--force", help="Follow it even if it was force-pushed.")] = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Sync now."""
    from notestore.operations.source_registry import find_source
    from notestore.sources.syncing import Synced, sync

    class Results(Model):
        items: list[Synced]

    results, failed = [], False
    with open_workspace(data, workspace) as access:
        store = access.store
        for source in (
            Sources(store.control).of(access.record.id) if name is None else [find_source(access, name)]
        ):
            try:
                with progress_bar() as show:
                    result = sync(store, source, "manual", force=force, progress=show)
            except NotestoreError as error:
                print_problem(f"{source.name}: {error.message}", reworded(error.hint))
                failed = True
                continue
            results.append(result)
            if not as_json:
                print(
                    f"{result.name} is at {result.commit[:10]}: {result.added:,} added,"
                    f" {result.updated:,} updated, {result.moved:,} moved, {result.deleted:,} deleted.",
                    flush=True,
                )
            print_problems(result.problems)
    if as_json:
        print_json(Results(items=results))
    elif not results and not failed:
        print("There are no sources. Add one: notestore source add FOLDER URL")
    if failed or any(result.problems for result in results):
        raise typer.Exit(1)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="A source or its folder.")],
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Stop keeping a folder in step. Its notes stay, and can be changed again."""
    from notestore.operations.source_registry import remove_source

    with open_workspace(data, workspace) as access:
        removed = remove_source(access, name)
    if as_json:
        print_json(removed)
    else:
        print(visible(f"Removed the source {removed.name}. The notes in {removed.folder}/ stay."))
