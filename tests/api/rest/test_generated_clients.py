"""Clients that the usual generators make from /openapi.json type-check, and move a file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
NODE_MODULES = Path(sys.prefix) / "node" / "node_modules"

PYTHON = """
import io, sys
from generated import AuthenticatedClient
from generated.api.default import download, read, upload, write
from generated.models import Note, Uploaded, WriteBody
from generated.types import File

url, key, workspace = sys.argv[1:]
with AuthenticatedClient(url, key, httpx_args={"trust_env": False}) as client:
    write.sync(workspace, "plan", client=client, body=WriteBody(content="text", reason="r"))
    note = read.sync(workspace, "plan", client=client)
    sent = upload.sync(workspace, "a.png", client=client, body=File(io.BytesIO(b"\\0\\xff")), reason="r")
    got = download.sync(workspace, "a.png", client=client)
    assert isinstance(note, Note) and isinstance(sent, Uploaded) and isinstance(got, File)
    print(note.revision + sent.revision, note.content, got.payload.read().hex())
"""

TYPESCRIPT = """
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";
declare const process: { argv: string[] };

const [baseUrl, key, workspace] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const NOTE = "/api/v0/workspaces/{workspace}/notes/{path}";
const FILE = "/api/v0/workspaces/{workspace}/files/{path}";
const plan = { path: { workspace, path: "plan" } }, picture = { path: { workspace, path: "a.png" } };
await client.PUT(NOTE, { params: plan, body: { content: "text", reason: "r" } });
const note = (await client.GET(NOTE, { params: plan })).data!;
const sent = await client.PUT(FILE, {
  params: { ...picture, query: { reason: "r" } }, body: "", bodySerializer: () => new Uint8Array([0, 255]),
});
const got = new Uint8Array((await client.GET(FILE, { params: picture, parseAs: "arrayBuffer" })).data!);
const hex = [...got].map((byte) => byte.toString(16).padStart(2, "0")).join("");
console.log(`${note.revision + sent.data!.revision} ${note.content} ${hex}`);
"""


@pytest.fixture
def run(doors, tmp_path):
    api = doors[0]
    (tmp_path / "openapi.json").write_bytes(api.client.get("/openapi.json").content)

    def run(*command, connected=False):
        where = [str(api.client.base_url).rstrip("/"), api.key, api.workspace] if connected else []
        done = subprocess.run([*command, *where], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_openapi_python_client(run, tmp_path):
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path openapi.json --config config.json --meta none --output-path generated --fail-on-warning"
    run(BIN / "openapi-python-client", "generate", *options.split())
    (tmp_path / "use.py").write_text(PYTHON)
    run(sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py")
    assert run(sys.executable, "use.py", connected=True) == "2 text 00ff\n"


@pytest.mark.skipif(
    not NODE_MODULES.exists() and "CI" not in os.environ, reason="needs what .ci/run gets from npm"
)
def test_openapi_typescript(run, tmp_path):
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    run("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    (tmp_path / "use.mts").write_text(TYPESCRIPT)
    run(
        "node_modules/.bin/tsc",
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "use.mts",
    )
    assert run("node", "use.mjs", connected=True) == "2 text 00ff\n"
