from tests.imports.repositories import fill


def test_a_file_that_does_not_go_in_is_named_and_the_status_is_1(command, api, vault):
    fill(vault, {"a.md": "a", "old.md": b"caf\xe9", "\x1b[2J.md": "x", ".env": "", "why?.md": "w"})
    done = command("import", vault, status=1)
    assert api.paths() == ["a", "why?"]
    assert done.stdout.startswith(f"Read 3 notes and 0 attachments from {vault}.\n2 added, ")
    assert "Left out: 1 dot-file.\nWorth knowing:\n  why?.md: Windows cannot" in done.stdout
    assert "old.md did not go in. It is not UTF-8 text" in done.stderr
    assert "--encoding" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_the_report_is_also_json(command, api, vault):
    api.write("in/a", "mine")
    fill(vault, {"a.md": b"caf\xe9", ".obsidian/app.json": "{}"})
    report = command.json("import", vault, "--folder", "in", "--encoding", "cp1252", "--force")
    assert api.text("in/a") == "café"
    assert report == {
        "source": str(vault),
        "found": {"notes": 1, "attachments": 0},
        "notes": 1,
        "attachments": 0,
        "commits": 0,
        "datesMoved": 0,
        "added": 0,
        "updated": 1,
        "moved": 0,
        "deleted": 0,
        "run": api.activity()[0]["run"],
        "leftOut": {
            "dotFiles": 0,
            "dotFolders": 1,
            "links": 0,
            "submodules": 0,
            "specialFiles": 0,
            "ignored": 0,
        },
        "kept": [],
        "notices": [],
        "problems": [],
    }


def test_names_are_read_as_utf_8_under_an_ascii_locale(command, api, vault):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command("import", fill(vault, {"été/café.md": "a"}), env=ascii_locale)
    assert api.paths() == ["été/café"]


def test_a_rerun_counts_the_notes_that_it_leaves_alone(command, api, vault):
    command("import", fill(vault, {f"{name}.md": name for name in "abcd"}))
    for name in "abc":
        api.edit(name, append="more")
    lines = command("import", vault).stdout.splitlines()
    assert lines[:2] == [f"Read 4 notes and 0 attachments from {vault}.", "Nothing was written to default."]
    assert lines[2].startswith("3 left as they are here")
