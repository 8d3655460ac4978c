"""Through one real server: sockets, processes and a browser."""

import hashlib
import random
import shutil
import socket
import time
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import Error, sync_playwright

from tests.support import Command, Server, ok, refused

MIB = 1 << 20
BLOCK = random.Random(3).randbytes(MIB)
FILES = "/api/v0/workspaces/default/files"
SCRIPT = b"<script>localStorage.setItem('ran', 'yes')</script>"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20">' + SCRIPT + b"</svg>"

on_linux = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads /proc")


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("served") / "data")


@pytest.fixture(scope="module")
def key(command):
    return command.json("key", "create", "--label", "tester")["key"]


@pytest.fixture(scope="module")
def server(command, key):
    started = Server(command)
    yield started
    started.stop()


@pytest.fixture
def api(server, key):
    return server.api(key)


def put(api, path, content):
    return ok(api.put(f"/files/{path}", content=content, reason="test"))


def start(server, key, request, *headers):
    connection = socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port), timeout=60)
    lines = [f"{request} HTTP/1.1", "Host: 127.0.0.1", f"Authorization: Bearer {key}", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def children(server):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == server.process.pid:
                found.append(stat.parent.name)
        except OSError:
            continue
    return found


def test_any_name_is_reachable_and_stays_text_in_the_headers(api):
    names = [
        f"names/{name}.png" for name in ("50%", "a%20b", "a b", "a+b", "C#", "\U0001f4a1 idea", "a;b='c'")
    ]
    for name in names:
        put(api, name, name.encode())
    assert [api.get(f"/files/{name}").text for name in names] == names
    assert api.paths(kind="attachment", folder="names") == sorted(names)
    assert api.get(f"/files/{names[-1]}").headers["content-disposition"] == (
        "inline; filename=\"a_b__c_.png\"; filename*=UTF-8''a%3Bb%3D%27c%27.png"
    )


@on_linux
def test_memory_does_not_grow_with_the_file(api, server, key):
    put(api, "warm.bin", BLOCK * 2)
    assert api.get("/files/warm.bin").content == BLOCK * 2
    before = peak_memory(server)
    put(api, "large.bin", iter([BLOCK] * 80))
    digest = hashlib.sha1()
    with server.client.stream("GET", f"{FILES}/large.bin", headers={"Authorization": f"Bearer {key}"}) as got:
        for piece in got.iter_bytes():
            digest.update(piece)
    assert digest.digest() == hashlib.sha1(BLOCK * 80).digest()
    assert peak_memory(server) - before < 30 * MIB


def test_an_upload_that_cannot_succeed_is_refused_before_its_body(api, server, key):
    put(api, "taken.bin", b"first")
    for name, size, status in (("taken.bin", 50 * MIB, b"409"), ("free.bin", 101 * MIB, b"413")):
        headers = (f"Content-Length: {size}", "Expect: 100-continue")
        with start(server, key, f"PUT {FILES}/{name}?reason=test", *headers) as connection:
            assert connection.recv(100).split()[1] == status


def test_an_upload_that_is_cut_short_leaves_nothing(api, server, key, command):
    with start(server, key, f"PUT {FILES}/cut.bin?reason=test", f"Content-Length: {9 * MIB}") as connection:
        connection.sendall(BLOCK * 3)
        eventually(lambda: list(command.data.glob("scratch/*")))
    eventually(lambda: not list(command.data.glob("scratch/*")))
    refused(api.get("/files/cut.bin"), 404, "not_found")


@on_linux
def test_a_reader_that_stalls_blocks_no_one_and_one_that_leaves_takes_its_git_along(api, server, key):
    put(api, "long.bin", BLOCK * 30)
    with start(server, key, f"GET {FILES}/long.bin") as connection:
        assert connection.recv(100).split()[1] == b"200"
        assert children(server)
        assert api.write("meanwhile", "text")["revision"] == 1
    eventually(lambda: not children(server))


def test_damaged_bytes_never_look_like_a_whole_download(command, server):
    api = server.api(command.json("workspace", "create", "damaged")["key"], "damaged")
    put(api, "a.bin", BLOCK * 10)
    (pack,) = command.data.glob("workspaces/damaged.git/objects/pack/pack-*.pack")
    with pack.open("r+b") as stream:
        stream.seek(9 * MIB)
        stream.write(b"damage")
    for route in ("/files/a.bin", "/export"):
        with pytest.raises(httpx2.RemoteProtocolError):
            api.get(route)
    assert pack.name in refused(api.get("/export", format="bundle"), 500, "corrupt")["message"]
    for suffix in (".idx", ".pack"):
        pack.with_suffix(suffix).unlink()
    refused(api.get("/files/a.bin"), 500, "corrupt")


@pytest.mark.parametrize("name", ["a.html", "a.HTM", "a.xhtml", "a.xml", "a.js", "a.css", "a.wasm", "a"])
def test_nothing_is_labelled_as_a_page_or_a_script(api, name):
    put(api, f"types/{name}", SCRIPT)
    headers = api.get(f"/files/types/{name}").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["content-disposition"].startswith("attachment;")
    assert headers["content-security-policy"].startswith("sandbox;")


def test_a_browser_shows_an_svg_as_an_image_and_runs_no_upload(api, server, key):
    for name, content in {"a.svg": SVG, "a.html": SCRIPT, "a.png": SCRIPT, "a.txt": SCRIPT}.items():
        put(api, f"browser/{name}", content)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {key}"})
        for name in ("a.png", "a.txt"):
            page.goto(f"{server.url}{FILES}/browser/{name}")
        for name in ("a.svg", "a.html"):
            with pytest.raises(Error, match="Download is starting"):
                page.goto(f"{server.url}{FILES}/browser/{name}")
        page.goto(f"{server.url}/healthz")
        width = "async src => { const i = new Image(); i.src = src; await i.decode(); return i.naturalWidth }"
        assert page.evaluate(width, f"{FILES}/browser/a.svg") == 30
        assert page.evaluate("localStorage.getItem('ran')") is None
