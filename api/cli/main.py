"""The notestore command. A failure ends here, as one message and a status."""

import os
import sqlite3
import sys

import typer
from pydantic import ValidationError

from api.cli import backup, export, importing, keys, mcp, notes, past, serve, sources, webhooks, workspaces
from api.cli.options import Data
from api.cli.output import print_problem
from notestore.errors import NotestoreError, storage_failure

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

app.command()(serve.serve)
app.add_typer(workspaces.app, name="workspace")
app.add_typer(keys.app, name="key")
app.add_typer(notes.app)
app.add_typer(past.app)
app.add_typer(importing.app)
app.add_typer(export.app)
app.add_typer(sources.app)
app.add_typer(webhooks.app)
app.add_typer(backup.app)
app.add_typer(mcp.app)


@app.callback()
def _before_any_command(data: Data = None) -> None:
    """Markdown notes for people and their agents, kept in git, with every mistake undoable."""
    if data is not None:
        os.environ["NOTESTORE_DATA"] = str(data)


def main() -> None:
    try:
        app()
    except NotestoreError as error:
        print_problem(error.message, error.hint)
    except ValidationError as error:
        for problem in error.errors():
            print_problem(f"NOTESTORE_{str(problem['loc'][0]).upper()}: {problem['msg']}.")
    except OSError as error:
        print_problem(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except sqlite3.Error as error:
        failure = storage_failure(error)
        print_problem(failure.message, failure.hint)
    sys.exit(1)
