"""A hint is a code that each way in words for itself, or text that suits them all."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

import notestore
from notestore.hints import Advice, worded
from notestore_api.cli.hints import WORDINGS
from notestore_api.web import hints as wording
from tests.library.serving import serving

OF_A_REQUEST = re.compile(r"[a-z][A-Z]|\b[Ss]end\b|\b[a-z]+=|\b(GET|POST|PUT|PATCH|DELETE)\b")

LEFT_AS_THEY_ARE = (
    # No command can meet these.
    "List the notes again,",
    "Send Authorization:",
    "Send fewer ",
    "Send it as several batches",
    "Send them in several requests",
    "Send the cursor",
    "To change a part of it, use edit.",
    "To take a change back,",
    # These only look like it.
    "Write a field, one of",
    "Set NOTESTORE_EMBEDDING_MODEL",
    "Check NOTESTORE_DATABASE_URL",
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


def test_the_commands_word_every_code_and_no_wording_needs_a_parameter_that_it_lacks():
    def parameters(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    assert set(WORDINGS) == set(Advice)
    for advice, text in [*WORDINGS.items(), *wording.WORDINGS.items()]:
        assert parameters(text) <= parameters(advice.value)


def test_a_hint_keeps_its_code_on_the_way_from_a_server(api, store):
    api.write("plan", "text")
    with (
        serving(store) as url,
        notestore.connect(url, api.key) as notes,
        pytest.raises(notestore.Exists) as raised,
    ):
        notes.write("plan", "other", reason="r")
    assert worded(raised.value.hint, WORDINGS).startswith("To replace that revision, add --base 1;")


def test_no_hint_tells_someone_at_a_terminal_to_send_a_field(hints):
    left = {hint for hint in [*hints, *WORDINGS.values()] if OF_A_REQUEST.search(hint)}
    assert {hint for hint in left if not hint.startswith(LEFT_AS_THEY_ARE)} == set()
    assert [start for start in LEFT_AS_THEY_ARE if not any(hint.startswith(start) for hint in left)] == []
