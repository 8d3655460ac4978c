"""Commands and pages know the library's hints by their wording, so these read every hint from the source."""

import ast
import re
from pathlib import Path

import pytest

import notestore
from notestore_api.cli.hints import REWORDED, reworded
from notestore_api.web import hints as wording

OF_A_REQUEST = re.compile(r"[a-z][A-Z]|\b[Ss]end\b|\b[a-z]+=|\b(GET|POST|PUT|PATCH|DELETE)\b")

LEFT_AS_THEY_ARE = (
    # No command can meet these.
    "List the notes again,",
    "Send Authorization:",
    "Send fewer ",
    "Send it as several batches",
    "To take a change back,",
    # This names the command too.
    "Before it is deleted:",
)


def wordings(node, constants):
    """The texts that an expression may have, with 1 for what is known only when it runs."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.Name(name) if name in constants:
            return [constants[name]]
        case ast.IfExp(_, body, orelse):
            return wordings(body, constants) + wordings(orelse, constants)
        case ast.BoolOp(_, values):
            return [text for value in values for text in wordings(value, constants)]
        case ast.JoinedStr(parts):
            values = [part.value if isinstance(part, ast.FormattedValue) else part for part in parts]
            return ["".join([*wordings(value, constants), "1"][0] for value in values)]
    return []


def hints_in(tree, positions):
    assigned = [
        (node.targets[0].id, node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    ]
    constants = {name: text for name, value in assigned for text in wordings(value, {})}
    found = [value for name, value in assigned if name.lower().endswith("hint")]
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        found += [keyword.value for keyword in call.keywords if keyword.arg == "hint"]
        if (position := positions.get(getattr(call.func, "id", None))) is not None:
            found += call.args[position : position + 1]
    return {text for node in found for text in wordings(node, constants)}


@pytest.fixture(scope="module")
def hints():
    trees = [ast.parse(file.read_text()) for file in Path(notestore.__file__).parent.rglob("*.py")]
    positions = {
        node.name: position
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        for position, parameter in enumerate(node.args.args)
        if parameter.arg == "hint"
    }
    return {hint for tree in trees for hint in hints_in(tree, positions)}


@pytest.mark.parametrize("patterns", [REWORDED, wording.REWORDED], ids=["commands", "pages"])
def test_every_rewording_is_of_a_hint_that_the_library_gives(hints, patterns):
    used = {next((each for each in patterns if re.fullmatch(each, hint)), None) for hint in hints}
    assert set(patterns) - used == set()


def test_no_hint_tells_someone_at_a_terminal_to_send_a_field(hints):
    left = {hint for hint in map(reworded, hints) if OF_A_REQUEST.search(hint)}
    assert {hint for hint in left if not hint.startswith(LEFT_AS_THEY_ARE)} == set()
    assert [start for start in LEFT_AS_THEY_ARE if not any(hint.startswith(start) for hint in left)] == []
