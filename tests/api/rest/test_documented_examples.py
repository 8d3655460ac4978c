"""The manual's shell examples, pasted in one after another as a newcomer would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).parents[3]


@pytest.fixture
def paste(serve, key):
    for program in ("curl", "jq"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    url = serve().url

    def run(script):
        script = re.sub(r"^KEY=.*", "", script.replace("http://127.0.0.1:8470", url), flags=re.MULTILINE)
        env = {"PATH": os.environ["PATH"], "KEY": key}
        return subprocess.run(
            ["sh", "-ec", script], env=env, capture_output=True, text=True, check=True
        ).stdout

    return run


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", (TOP / page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for marked, text in fenced if marked == language]


def test_the_examples_work_in_one_workspace_and_print_what_the_pages_say(paste):
    said = paste(next(block for block in blocks("README.md", "sh") if "/restore" in block))
    assert re.findall(r"^\w+ (ok|error)$", said, re.MULTILINE) == ["ok"] * 5
    assert said.splitlines()[-2] == "Ship on Friday."

    said = paste("".join(blocks("docs/api.md", "sh")))
    assert '"code"' not in said
    assert "}Leave on Monday.\n{" in said

    said = paste("".join(blocks("docs/undo.md", "sh")))
    assert '"code"' not in said
    assert said.endswith("".join(blocks("docs/undo.md", "")))
