"""The notestore command. A failure ends here, as one message and a status."""

import gc
import io
import os
import signal
import sqlite3
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from notestore.errors import NotestoreError, storage_failure
from notestore_api.cli.hints import for_command_line
from notestore_api.cli.output import print_problem
from notestore_api.cli.place import Data, Url

MODULES = {
    "serve": ("serve",),
    "listing": ("ls", "tags"),
    "search": ("search",),
    "reading": ("read",),
    "writing": ("write",),
    "editing": ("edit",),
    "moving": ("move", "delete"),
    "links": ("links", "backlinks"),
    "history": ("history", "diff", "restore"),
    "activity": ("activity",),
    "rollback": ("rollback",),
    "workspaces": ("workspace",),
    "settings": ("settings",),
    "keys": ("key",),
    "members": ("member",),
    "audit": ("audit",),
    "nodes": ("nodes",),
    "orgs": ("org",),
    "proposals": ("proposal",),
    "trash": ("trash", "restore-folder"),
    "sync": ("sync",),
    "mcp": ("mcp",),
    "importing": ("import",),
    "export": ("export",),
    "sources": ("source",),
    "webhooks": ("webhook",),
    "backup": ("backup", "recover", "verify"),
    "redact": ("redact",),
    "maintain": ("maintain", "mend-times"),
}
"""Each module of this package that has an `app`, and its commands. A command loads only its own."""

_SHOW_SCHEMAS = ("serve", "mcp")


def create_app(command: str | None = None) -> typer.Typer:
    """With all commands, unless it is given the name of one."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        epilog="For a command's options and examples: notestore COMMAND --help",
    )

    @app.callback()
    def before_any_command(
        data: Data = None,
        url: Url = None,
        version: Annotated[
            bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Markdown notes for people and their agents, kept in git, with every mistake undoable."""
        if data is not None:
            os.environ["NOTESTORE_DATA"] = str(data)
        if url is not None:
            os.environ["NOTESTORE_URL"] = url

    if command == "--version":
        return app
    for name in [name for name, commands in MODULES.items() if command in commands] or MODULES:
        # An app with a name is a group. One without adds its commands at the top.
        app.add_typer(import_module(f"notestore_api.cli.{name}").app)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"notestore {version('notestore')}")
        raise typer.Exit


def _command_words(arguments: Sequence[str]) -> Sequence[str]:
    """The arguments from the command's name on."""
    while arguments and arguments[0].partition("=")[0] in ("--data", "--url"):
        arguments = arguments[1 if "=" in arguments[0] else 2 :]
    return arguments


def main() -> None:
    words = _command_words(sys.argv[1:])
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # A stream that was closed for us is an empty one.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    try:
        # Importing makes many objects and no garbage, so collecting it would only delay the answer.
        gc.disable()
        command = next(iter(words), None)
        if command not in (*_SHOW_SCHEMAS, "--version"):
            from notestore.model import Model

            # A field's description is parsed from its class's source, and only a schema shows it.
            Model.model_config["use_attribute_docstrings"] = False
            # Looking for plugins reads the metadata of every installed package.
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        app = create_app(command)
        gc.freeze()
        gc.enable()
        _run(app, words)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    sys.exit(1)


def _run(app: typer.Typer, words: Sequence[str]) -> None:
    """It returns only after a failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Notes are UTF-8 in a pipe, whatever the locale. A terminal gets escapes for what it lacks.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="notestore")
        finally:
            sys.stdout.flush()
    except NotestoreError as error:
        print_problem(*for_command_line(error, app, words))
    except ValueError as error:
        from pydantic import ValidationError

        if not isinstance(error, ValidationError):
            raise
        for problem in error.errors():
            cause = problem["msg"].removeprefix("Value error, ")
            print_problem(f"NOTESTORE_{str(problem['loc'][0]).upper()}: {cause}.")
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print_problem(
                f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
            )
        # Output that could not be written would fail once more as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except sqlite3.Error as error:
        failure = storage_failure(error)
        print_problem(*for_command_line(failure, app, words))
