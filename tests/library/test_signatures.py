import ast
import inspect
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import notestore
from notestore import errors
from notestore.library.binding import Method
from notestore.library.methods import Methods
from notestore.library.routes import ROUTES
from notestore.operations.attachments import find_attachment, upload
from notestore.operations.operation import OperatorAction
from notestore_api.rest.routes import ENDPOINTS

TOP = Path(__file__).parents[2]


def signatures(stub):
    methods = ast.parse(stub).body[-1].body
    return [f"{each.name}({ast.unparse(each.args)}) -> {ast.unparse(each.returns)}" for each in methods]


def test_the_stub_has_the_fields_of_todays_request_models():
    script = runpy.run_path(str(TOP / "scripts/library-stub"))
    assert signatures(script["STUB"].read_text()) == signatures(script["stub"]()), "Run scripts/library-stub"


@pytest.mark.parametrize(
    ("method", "operation"),
    [("upload", upload), ("download", find_attachment), ("download_to", find_attachment)],
)
def test_the_methods_for_attachments_take_the_fields_of_their_requests(method, operation):
    parameters = set(inspect.signature(getattr(notestore.Notes, method)).parameters) - {"self", "target"}
    assert parameters == set(operation.request.model_fields)


def test_every_route_of_a_workspace_has_a_method():
    offered = {each.operation.name for each in vars(Methods).values() if isinstance(each, Method)}
    routed = {each.operation.name for each in ENDPOINTS if not isinstance(each.operation, OperatorAction)}
    assert routed - offered == {"upload", "download", "events", "export", "sourceHook"}


def test_the_client_knows_every_route():
    assert {each.operation.name: (each.method, each.path) for each in ENDPOINTS} == ROUTES


def test_every_error_is_exported():
    for kind in vars(errors).values():
        if isinstance(kind, type) and issubclass(kind, errors.NotestoreError):
            assert kind.__name__ in notestore.__all__
    assert all(getattr(notestore, name) for name in notestore.__all__)


def test_importing_the_package_loads_no_other_library():
    loaded = "import sys; old = set(sys.modules); import notestore; print(*set(sys.modules) - old)"
    names = subprocess.run([sys.executable, "-c", loaded], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in names.split()} - sys.stdlib_module_names == {"notestore"}


def test_strict_mypy_finds_misspelt_arguments_and_fields_and_accepts_the_rest(tmp_path):
    program = """\
import datetime
import notestore

with notestore.open("my-notes", "journal") as notes:
    revision: int = notes.write("monday", "Rain.", reason="first entry").revision
    text: str = notes.read("monday", at=datetime.date(2026, 1, 1)).content
    paths: list[str] = [note.path for note in notes.iter_list("days")]
    diff: str = notes.history("monday", view="diff").diff
    newest: int = notes.history("monday").revisions[0].seq
    notes.batch([{"op": "write", "path": "a", "content": ""}], reason="seed")
    notes.read("monday", max_cars=5)  # wrong
    notes.write("monday", "Rain.")  # wrong
    notes.write("monday", "Rain.", reason="again", base_revision="1")  # wrong
    notes.read("monday").text  # wrong
    notes.history("monday", view="blame").diff  # wrong
notestore.conect  # wrong
"""
    (tmp_path / "program.py").write_text(program)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "--config-file=", "program.py"],
        cwd=tmp_path,
        env=os.environ
        | {"MYPYPATH": str(TOP), "PYTHONPATH": "", "MYPY_CACHE_DIR": str(TOP / ".mypy_cache/user")},
        capture_output=True,
        text=True,
    )
    found = {int(line.split(":")[1]) for line in checked.stdout.splitlines() if ": error: " in line}
    wrong = {number for number, line in enumerate(program.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, checked.stdout + checked.stderr
    assert 'did you mean "max_chars"' in checked.stdout
