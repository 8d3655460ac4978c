"""How many tokens MCP takes of a model's context, here and in another release.

    python -m benchmarks.context NOTES --against CHECKOUT [--tokenizer openai-community/gpt2]

NOTES is a git repository of at least 173 Markdown notes, and CHECKOUT the source of release 0.1. That
release imports the notes, and each side is asked the same of its own copy, by a real MCP client.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from mcp import Client, StdioServerParameters, types
from tokenizers import Tokenizer

from benchmarks.report import Report

LISTED, EDITED = 173, 36
ADDED = "\nChecked against the current manual. The example above still works as it is written.\n"
THIRD = 1 / 3
TARGETS = {
    "tool list, as sent": 1,
    "tool list, names, descriptions and schemas": 1,
    f"list of {LISTED} notes": THIRD,
    "page of activity, a person's history": THIRD,
    "page of activity, an agent's run": THIRD,
    f"dry run of a {EDITED}-note rollback": THIRD,
}


def body(reply: str) -> str:
    mark = reply.partition("\n")[0]
    return reply.split(f"\n{mark}\n")[1]


async def texts(server: StdioServerParameters) -> dict[str, str]:
    async with Client(server, mode="legacy") as client:

        async def call(tool: str, **arguments: Any) -> str:
            result = await client.call_tool(tool, arguments)
            [content] = result.content
            if result.is_error or not isinstance(content, types.TextContent):
                raise RuntimeError(f"{tool} was refused: {content}")
            return content.text

        tools = (await client.list_tools()).tools
        sent = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        shown = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in sent]
        listing, history = await call("list", limit=LISTED), await call("activity")
        fifty = await call("activity", limit=50)
        paths = re.findall(r"^item .*? path (.*)", listing, re.MULTILINE) or body(listing).split("\n")
        for path in paths[-EDITED:]:
            note = await call("read", path=path)
            base = re.findall(r"^revision (\d+)", note, re.MULTILINE)[0]
            content = body(note).replace(" the ", " this ") + ADDED
            await call("write", path=path, content=content, baseRevision=base, reason="review", run="job")
        measured = [
            *(json.dumps(each, separators=(",", ":")) for each in (sent, shown)),
            listing,
            history,
            await call("activity"),
            await call("rollback", run="job", dryRun=True),
        ]
        return dict(zip(TARGETS, measured, strict=True)) | {
            "50 entries of a person's history": fifty,
            "the listed paths alone": "\n".join(paths),
            "instructions": client.instructions or "",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes")
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="its name on the hub")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(arguments.tokenizer, "tokenizer.json")).compile()
    sides = {"api.cli": arguments.against.resolve(), "notestore_api.cli": Path.cwd()}
    counts = []
    with tempfile.TemporaryDirectory() as work:
        imported = Path(work, "imported")
        command = ["-m", "api.cli", "import", str(Path(arguments.notes).resolve()), "--data", str(imported)]
        subprocess.run([sys.executable, *command], cwd=sides["api.cli"], check=True, capture_output=True)
        for module, source in sides.items():
            data = shutil.copytree(imported, Path(work, module))
            command = ["-m", module, "mcp", "--data", str(data)]
            server = StdioServerParameters(
                command=sys.executable, args=command, cwd=source, env=dict(os.environ)
            )
            found = asyncio.run(texts(server))
            counts.append(
                {
                    name: len(tokenizer.encode(text, padding=None, truncation=None).ids)
                    for name, text in found.items()
                }
            )
    report, (before, after) = Report(), counts
    report.section(f"Tokens of {arguments.tokenizer}, there and here")
    for name in before:
        report.note(f"{name:<46}{before[name]:>8,}{after[name]:>8,}")
    for name, target in TARGETS.items():
        report.at_most(name, after[name] / before[name], target)


if __name__ == "__main__":
    main()
