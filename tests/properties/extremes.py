"""The costliest requests that we know of, just under each limit and just past it, for a capped server.

test_limits.py checks what each is answered, and benchmarks/limits.py times the same requests.
"""

import json
import random
import re
import resource
import secrets
import subprocess
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx2
from pygit2.enums import ObjectType

from notestore.git.pack import object_id
from notestore.operations.workspaces import create_workspace
from notestore.settings import MIB, Settings
from notestore.store import Store
from notestore_api.web.visit import COOKIE
from tests.api.git.clones import pack_of, packet, post
from tests.support import COMMAND, Command, Server, ok

MEMORY_CAP = 1_000_000_000
NOTE, BODY = 4 * MIB, 32 * MIB
COMMIT, TREE, BLOB = ObjectType.COMMIT, ObjectType.TREE, ObjectType.BLOB
CASES = {}


@dataclass
class Case:
    send: Callable
    status: int
    check: Callable = lambda reply: True
    """Given the reply's JSON, or else its text."""

    def verify(self, response):
        assert response.status_code == self.status, response.text[:500]
        is_json = response.headers["content-type"] == "application/json"
        assert self.check(response.json() if is_json else response.text), response.text[:500]


def at_once(cases):
    with ThreadPoolExecutor(len(cases)) as callers:
        return list(callers.map(lambda each: each.send(), cases))


def case(prepare):
    CASES[prepare.__name__] = prepare
    return prepare


def cap_memory(pid):
    """This counts all that the process may write to, used or not, so it is stricter than a container."""
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


class CappedServer(Server):
    def __init__(self, data):
        self._store = Store(Settings(data=data))
        self.env = Command(data).env
        super().__init__(Command(data))
        cap_memory(self.process.pid)

    def new_workspace(self):
        name = f"w{secrets.token_hex(6)}"
        return self.api(create_workspace(self._store, workspace=name).key, name)

    def peak_bytes(self):
        """The most that it has held since the last call."""
        process = Path(f"/proc/{self.process.pid}")
        peak = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024
        (process / "clear_refs").write_text("5")
        return peak

    def close(self):
        self.kill()
        self._store.close()


def sending(api, method, route, body):
    """Encoded beforehand, so that a time is the server's."""
    content = body if isinstance(body, bytes) else json.dumps({"reason": "test"} | body).encode()
    return partial(api.request, method, route, content=content)


def revisions(api, *texts):
    return [api.write("a", text, base) for base, text in enumerate(texts)]


def few_words(seed, lines):
    """Lines that each match many others are the hardest to compare."""
    return "".join(random.Random(seed).choices([f"{word}\n" for word in range(150)], k=lines))


def front_matter(value):
    return f"---\nlist: [{f'{value},' * 32_000}]\n---\n"


def prose(size):
    return "".join(f"line {number:09} of a long and very ordinary note\n" for number in range(size // 48))


@case
def a_note_past_the_limit(api):
    return Case(sending(api, "PUT", "/notes/a", {"content": "x" * (NOTE + 1)}), 413)


@case
def a_body_past_the_limit(api):
    return Case(sending(api, "PUT", "/notes/a", b" " * (BODY + 1)), 413)


@case
def an_attachment_past_the_limit(api):
    return Case(partial(api.put, "/files/a.bin", content=bytes(100 * MIB + 1), reason="test"), 413)


@case
def a_batch_past_the_limit(api):
    steps = [{"op": "write", "path": f"n{number}", "content": ""} for number in range(1001)]
    return Case(sending(api, "POST", "/batch", {"operations": steps}), 413)


@case
def a_path_of_accents_past_the_limit(api):
    return Case(sending(api, "POST", "/move", {"folder": "a" + "\u0301\u0323" * 2 * MIB, "to": "b"}), 400)


@case
def a_reason_past_the_limit(api):
    return Case(sending(api, "PUT", "/notes/a", {"content": "", "reason": "\n" * 15 * MIB}), 400)


@case
def a_run_to_undo_past_the_limit(api):
    api.write("a", "", run="job")
    return Case(sending(api, "POST", "/rollback", {"run": "job" + " " * 30 * MIB}), 400)


@case
def a_diff_past_the_budget(api):
    revisions(api, few_words(1, 20_100), few_words(2, 20_100))
    return Case(partial(api.get, "/history", path="a", view="diff"), 413)


@case
def a_patch_of_eight_million_lines(api):
    revisions(api, "a\n")
    patch = "@@\n a\n" + "+\n" * 8 * MIB
    return Case(sending(api, "PATCH", "/notes/a", {"baseRevision": 1, "patch": patch}), 413)


@case
def a_body_of_tiny_values(api):
    return Case(sending(api, "POST", "/batch", b'{"operations":[' + b"{}," * (BODY // 3 - 9) + b"{}]}"), 413)


@case
def an_mcp_call_of_tiny_values(api):
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":[%s{}]}}'
    headers = {"Authorization": f"Bearer {api.key}", "Content-Type": "application/json"}
    return Case(partial(api.client.post, "/mcp", content=call % (b"{}," * 10 * MIB), headers=headers), 413)


@case
def a_body_of_brackets(api):
    return Case(sending(api, "POST", "/batch", b"[" * 30_000), 400)


@case
def a_body_of_one_number(api):
    return Case(sending(api, "PUT", "/notes/a", b'{"baseRevision":' + b"9" * (BODY - 20) + b"}"), 400)


@case
def a_body_of_escapes(api):
    return Case(sending(api, "PUT", "/notes/a", {"content": '\\"' * (BODY // 4 - 20)}), 413)


@case
def a_body_that_one_emoji_makes_four_times_as_large(api):
    body = '{"reason":"test","idempotencyKey":"k","content":"😀'.encode() + b"x" * (BODY - 99) + b'"}'
    return Case(sending(api, "PUT", "/notes/a", body), 413)


@case
def a_body_of_long_unknown_fields(api):
    return Case(sending(api, "PUT", "/notes/a", {f"{number:01000}": 0 for number in range(30_000)}), 400)


@case
def a_diff_at_the_budget(api):
    revisions(api, few_words(1, 20_000), few_words(2, 20_000))
    return Case(partial(api.get, "/history", path="a", view="diff"), 200, lambda reply: reply["diff"])


@case
def a_diff_that_adds_four_million_lines(api):
    revisions(api, "a\nb\n", "\n" * NOTE)
    send = partial(api.get, "/history", path="a", view="diff")
    return Case(send, 200, lambda reply: reply["diff"].endswith("\n-a\n-b\n" + "+\n" * NOTE))


@case
def a_blame_of_four_million_lines(api):
    revisions(api, "a\n", "a\n" + "\n" * (NOTE - 4), "a\n" + "\n" * (NOTE - 4) + "b\n")
    send = partial(api.get, "/history", path="a", view="blame")
    return Case(send, 200, lambda reply: [span["lines"] for span in reply["spans"]] == [1, NOTE - 4, 1])


def undoing_the_second(api, *texts):
    change = revisions(api, *texts)[1]["changeId"]
    return sending(api, "POST", "/rollback", {"changeId": change, "dryRun": True, "onConflict": "overwrite"})


@case
def a_merge_at_the_budget(api):
    send = undoing_the_second(api, *(few_words(seed, 20_000) for seed in range(3)))
    return Case(send, 200, lambda reply: reply["plan"]["notes"][0]["action"] == "merge")


@case
def a_merge_in_a_note_of_four_million_lines(api):
    middle = "\n" * (NOTE - 4)
    send = undoing_the_second(api, f"a\n{middle}y\n", f"b\n{middle}y\n", f"b\n{middle}z\n")
    return Case(send, 200, lambda reply: "\n-b\n+a\n" in reply["plan"]["notes"][0]["diff"])


@case
def a_merge_in_the_largest_ordinary_note(api):
    middle = prose(NOTE - 4)
    send = undoing_the_second(api, f"a\n{middle}y\n", f"b\n{middle}y\n", f"b\n{middle}z\n")
    return Case(send, 200, lambda reply: "\n-b\n+a\n" in reply["plan"]["notes"][0]["diff"])


@case
def a_patch_to_a_note_of_four_million_lines(api):
    revisions(api, "\n" * (NOTE - 2) + "a\n")
    return Case(sending(api, "PATCH", "/notes/a", {"baseRevision": 1, "patch": "@@\n-a\n+b\n"}), 200)


@case
def a_patch_of_the_most_hunks(api):
    revisions(api, "".join(f"{number}\n" for number in range(22_000)))
    patch = "".join(f"@@\n-{number}\n+x{number}\n" for number in range(22_000))
    return Case(sending(api, "PATCH", "/notes/a", {"baseRevision": 1, "patch": patch}), 200)


@case
def a_patch_of_the_most_lines(api):
    revisions(api, "a\n")
    patch = "@@\n a\n" + "+b\n" * 240_000
    return Case(sending(api, "PATCH", "/notes/a", {"baseRevision": 1, "patch": patch}), 200)


@case
def the_largest_front_matter(api):
    revisions(api, front_matter(1))
    return Case(partial(api.get, "/notes/a"), 200, lambda reply: reply["fields"] == {"list": [1] * 32_000})


@case
def front_matter_of_a_billion_laughs(api):
    levels = "".join(f"n{n + 1}: &n{n + 1} [{f'*n{n},' * 10}]\n" for n in range(9))
    revisions(api, f"---\nn0: &n0 ha\n{levels}---\n")
    return Case(partial(api.get, "/notes/a"), 200, lambda reply: reply["fields"] == {})


@case
def a_thousand_appends_to_the_largest_note(api):
    revisions(api, prose(NOTE - 10_000))
    steps = [{"op": "edit", "path": "a", "append": "x"}] * 1000
    return Case(sending(api, "POST", "/batch", {"operations": steps}), 413)


@case
def a_thousand_patches_to_a_note_of_many_lines(api):
    revisions(api, "0\n" + "\n" * 200_000)
    steps = [
        {"op": "edit", "path": "a", "baseRevision": n + 1, "patch": f"@@\n-{n}\n+{n + 1}\n"}
        for n in range(1000)
    ]
    return Case(sending(api, "POST", "/batch", {"operations": steps}), 413)


@case
def a_thousand_stale_edits_of_a_note_that_was_the_largest(api):
    revisions(api, "a\r\n" + "\r\n" * (NOTE // 2 - 9) + "z", "z")
    steps = [{"op": "edit", "path": "a", "baseRevision": 1, "expect": "z", "replace": "z"}] * 1000
    return Case(sending(api, "POST", "/batch", {"operations": steps}), 413)


@case
def a_patch_whose_hunks_each_scan_the_note(api):
    revisions(api, "".join(random.Random(1).choices(["a\n", "b\n"], k=200_000)))
    lines = api.text("a").split()
    hunks = ("".join(f" {line}\n" for line in lines[at : at + 50]) for at in range(0, 100_000, 100))
    patch = "".join(f"@@\n{context}+c\n" for context in hunks)
    return Case(sending(api, "PATCH", "/notes/a", {"baseRevision": 1, "patch": patch}), 413)


@case
def a_batch_of_the_largest_front_matter_under_a_read_only_field(api):
    ok(api.patch("/settings", {"readOnlyFields": ["status"]}))
    steps = [{"op": "write", "path": f"n{n}", "content": front_matter(1) + str(n)} for n in range(100)]
    return Case(sending(api.with_key("agent"), "POST", "/batch", {"operations": steps}), 413)


@case
def a_thousand_ordinary_patches(api):
    text = prose(20_000)
    steps = [{"op": "write", "path": f"n{n}", "content": text} for n in range(1000)]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))
    patch = "@@\n" + "".join(f"-{line}\n+{line.upper()}\n" for line in text.splitlines()[100:120])
    steps = [{"op": "edit", "path": f"n{n}", "baseRevision": 1, "patch": patch} for n in range(1000)]
    return Case(sending(api, "POST", "/batch", {"operations": steps}), 200)


@case
def a_thousand_restores_of_the_largest_note_under_a_read_only_field(api):
    ok(api.patch("/settings", {"readOnlyFields": ["status"]}))
    revisions(api, front_matter(1) + prose(NOTE - 70_000))
    steps = [{"op": "restore", "path": "a", "seq": 1, "baseRevision": n + 1} for n in range(1000)]
    send = sending(api.with_key("agent"), "POST", "/batch", {"operations": steps})
    return Case(send, 200, lambda reply: reply["notes"][-1]["revision"] == 1001)


def a_page_of_turns(api, one, other):
    revisions(api, one, other)
    steps = [{"op": "restore", "path": "a", "seq": 1 + n % 2, "baseRevision": n + 2} for n in range(200)]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))
    return Case(partial(api.get, "/activity", limit=200), 200, lambda reply: reply["items"][0]["id"] == 202)


@case
def an_activity_page_of_the_largest_notes(api):
    return a_page_of_turns(api, "a\nb\n", "\n" * NOTE)


@case
def an_activity_page_of_the_largest_front_matter(api):
    return a_page_of_turns(api, front_matter(1), front_matter(2))


@case
def a_search_of_the_most_words(api):
    revisions(api, "".join(random.Random(1).choices([chr(0x4E00 + n) for n in range(64)], k=NOTE // 3)))
    query = " ".join(f"{chr(0x4E00 + n)}*" for n in range(64))
    return Case(partial(api.get, "/search", q=query), 200, lambda reply: len(reply["items"]) == 1)


@case
def a_search_that_matches_a_thousand_long_notes(api):
    write_all(api, {f"n{number}": prose(20_000) for number in range(1000)})
    send = partial(api.get, "/search", q="long ordinary line note", limit=50)
    return Case(send, 200, lambda reply: len(reply["items"]) == 50)


def write_all(api, notes):
    steps = [{"op": "write", "path": path, "content": text} for path, text in notes.items()]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))


@case
def a_write_that_merges_into_the_largest_note(api):
    middle = prose(NOTE - 4)
    revisions(api, f"a\n{middle}y\n", f"b\n{middle}y\n")
    body = {"content": f"a\n{middle}z\n", "baseRevision": 1, "merge": True}
    return Case(sending(api, "PUT", "/notes/a", body), 200, lambda reply: reply["merged"])


@case
def a_move_that_edits_twenty_thousand_links(api):
    write_all(api, {"old": ""} | {f"n{number}": f"{number}" + " [[old]]\n" * 40 for number in range(500)})
    send = sending(api, "POST", "/move", {"path": "old", "to": "new", "baseRevision": 1})
    return Case(send, 200, lambda reply: api.text("n499").count("[[new]]") == 40)


def opening(api, address):
    """A page, in a sign-in of its own."""
    with httpx2.Client(base_url=api.client.base_url, timeout=120, trust_env=False) as browser:
        cookie = browser.post("/sign-in", data={"key": api.key}).cookies[COOKIE]
    return partial(api.client.get, address, headers={"Cookie": f"{COOKIE}={cookie}"})


@case
def a_page_of_the_most_links(api):
    revisions(api, "".join(f"[[n{number}]]\n" for number in range(20_000)))
    return Case(opening(api, "/notes/a"), 200, lambda page: "n19999" in page)


@case
def a_page_that_embeds_the_largest_notes(api):
    write_all(
        api, {f"n{number}": f"# Top\nfirst {number}\n# Rest\n{prose(NOTE - 99)}" for number in range(5)}
    )
    revisions(api, "".join(f"![[n{number % 5}#Top]]\n\n" for number in range(100)))
    return Case(opening(api, "/notes/a"), 200, lambda page: "first 0" in page and "first 4" not in page)


@case
def a_page_that_compares_the_most_words(api):
    texts = (few_words(seed, 100_000).replace("\n", " ").replace(" 7 ", "\n") for seed in (1, 2))
    blocks = ("".join(f"{line}\nsame {n}\n" for n, line in enumerate(text.split("\n"))) for text in texts)
    note = revisions(api, *blocks)[0]["id"]
    return Case(opening(api, f"/compare/{note}"), 200, lambda page: "<del" in page)


@case
def a_page_that_blames_the_most_lines(api):
    note = revisions(api, "a\n", "a\n" + "b\n" * 249_000)[0]["id"]
    return Case(opening(api, f"/blame/{note}"), 200, lambda page: "skip=3000" in page)


@case
def a_page_that_edits_the_largest_note(api):
    note = revisions(api, "<" * NOTE)[0]["id"]
    return Case(opening(api, f"/edit/a?id={note}"), 200, lambda page: page.count("&lt;") >= NOTE)


def pushing(api, files):
    """One commit on top of main, sent as git would send it."""
    advertised = api.client.get(
        f"/git/{api.workspace}.git/info/refs?service=git-receive-pack", auth=("me", api.key)
    )
    (tip,) = re.findall(r"([0-9a-f]{40}) refs/heads/main", advertised.text)
    rows = [b"100644 %s\0%s" % (name.encode(), _id(BLOB, data)) for name, data in sorted(files.items())]
    tree = b"".join(rows)
    commit = f"tree {_id(TREE, tree).hex()}\nparent {tip}\nauthor a <> 0 +0000\ncommitter a <> 0 +0000\n\nx\n"
    objects = [(COMMIT, commit.encode()), (TREE, tree), *((BLOB, data) for data in files.values())]
    pack = pack_of(*((kind, b"", data) for kind, data in objects))
    command = packet(f"{tip} {_id(COMMIT, commit.encode()).hex()} refs/heads/main\0report-status")
    return partial(post, api, "git-receive-pack", command + b"0000" + pack)


def _id(kind, data):
    return bytes.fromhex(object_id(kind, data))


@case
def a_push_that_unpacks_to_the_most_notes(api):
    files = {f"{number}.md": b"%02d" % number + b" " * (NOTE - 2) for number in range(63)}
    return Case(pushing(api, files), 200, lambda reply: "ok refs/heads/main" in reply)


def zip_of_blanks(file, notes):
    """Each of the largest size, and hundreds of times smaller when packed."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(notes):
            archive.writestr(f"{number}.md", b"%03d" % number + b" " * (NOTE - 3))
    return file


def import_capped(server, api, file):
    """Only the command imports, so it runs beside the server, under a cap of its own."""
    command = [*COMMAND, "import", file, "--workspace", api.workspace]
    with subprocess.Popen(
        command, env=server.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as running:
        cap_memory(running.pid)
        output = running.stdout.read().decode()
    return running.returncode, output


ZIPS = {"a_zip_that_unpacks_past_the_limit": 65, "a_zip_that_unpacks_to_the_limit": 64}
CROWDS = {
    "a_body_that_one_emoji_makes_four_times_as_large": 12,
    "a_diff_that_adds_four_million_lines": 40,
    "a_blame_of_four_million_lines": 4,
    "a_merge_in_the_largest_ordinary_note": 12,
    "a_thousand_appends_to_the_largest_note": 6,
    "a_push_that_unpacks_to_the_most_notes": 4,
    "a_diff_at_the_budget": 6,
    "a_search_that_matches_a_thousand_long_notes": 6,
    "a_write_that_merges_into_the_largest_note": 6,
    "a_move_that_edits_twenty_thousand_links": 6,
    "a_page_of_the_most_links": 12,
    "a_page_that_embeds_the_largest_notes": 6,
    "a_page_that_compares_the_most_words": 12,
    "a_page_that_blames_the_most_lines": 12,
    "a_page_that_edits_the_largest_note": 12,
}
"""The costliest cases, and how many callers send each at once, to a workspace each."""
