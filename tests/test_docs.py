import re
from pathlib import Path

import pytest

from notestore.git import trailers
from notestore.library.routes import WORKSPACE
from notestore.settings import Settings
from notestore_api.cli.main import MODULES
from notestore_api.rest.routes import ENDPOINTS

TOP = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def test_every_setting_is_documented():
    documented = set(re.findall(r"NOTESTORE_(\w+)", PAGES[TOP / "docs/settings.md"]))
    assert documented == {name.upper() for name in Settings.model_fields} | {"WORKSPACE", "URL", "KEY"}


def test_every_route_is_documented():
    routes = {re.sub(r":any", "", endpoint.path).removeprefix(WORKSPACE) for endpoint in ENDPOINTS}
    assert {route for route in routes if route not in MANUAL} == set()


def test_every_command_is_documented():
    commands = {command for each in MODULES.values() for command in each}
    assert {name for name in commands if f"`{name}" not in PAGES[TOP / "docs/commands.md"]} == set()


def test_every_trailer_is_documented():
    names = {value for name, value in vars(trailers).items() if name.isupper() and isinstance(value, str)}
    assert {name for name in names if f"`{name}`" not in PAGES[TOP / "docs/storage.md"]} == set()


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES if f"docs/{page.name}" not in PAGES[TOP / "README.md"]} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", PAGES[page], flags=re.DOTALL)
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_example_of_using_the_library_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGES[TOP / "docs/architecture.md"], re.DOTALL)[1], {})
    assert (tmp_path / "my-notes/workspaces/journal.git").is_dir()
