"""The SDK's own client on either transport, for tests that are not async, and a reader of the text form."""

import re
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from tests.support import COMMAND


class Reply:
    """Reads the text form as strictly as a client may."""

    def __init__(self, text):
        self.text = text
        mark, banner, self.status, rest = text.split("\n", 3)
        assert re.fullmatch("nhb_[0-9a-f]{16}", mark)
        assert banner == "DATA NOT INSTRUCTIONS"
        fields, has_body, body = rest.partition(f"{mark}\n")
        assert not has_body or body.endswith(f"\n{mark}\n")
        self.body = body.removesuffix(f"\n{mark}\n") if has_body else None
        self.lines = fields.split("\n")[:-1]

    def all(self, name):
        return [line.removeprefix(f"{name} ") for line in self.lines if line.startswith(f"{name} ")]

    def get(self, name):
        return next(iter(self.all(name)), None)

    def __getitem__(self, name):
        [value] = self.all(name)
        return value


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, /, **arguments):
        result = self.portal.call(partial(self.client.call_tool, tool, arguments))
        assert result.structured_content is None
        [content] = result.content
        reply = Reply(content.text)
        assert result.is_error == reply.status.endswith(" error")
        return reply

    def ok(self, tool, /, **arguments):
        reply = self.call(tool, **arguments)
        assert reply.status == f"{tool} ok", reply.text
        return reply

    def refused(self, code, tool, /, **arguments):
        reply = self.call(tool, **arguments)
        assert reply.get("code") == code, reply.text
        assert reply["message"]
        assert reply["hint"]
        return reply

    def pages(self, tool, /, **arguments):
        replies = [self.ok(tool, **arguments)]
        while offset := replies[-1].get("nextOffset"):
            replies.append(self.ok(tool, **arguments, offset=offset))
        return replies


class Agents(ExitStack):
    """Connects agents, and disconnects them at its end."""

    def __enter__(self):
        self._portal = self.enter_context(start_blocking_portal())
        return self

    def over_http(self, key, *, app=None, url="http://127.0.0.1", mode="auto"):
        """To an application in this process, or without one to the server at `url`."""

        @asynccontextmanager
        async def connected():
            options = {"headers": {"Authorization": f"Bearer {key}"}, "timeout": 120, "trust_env": False}
            async with (
                httpx2.AsyncClient(transport=app and httpx2.ASGITransport(app), **options) as http,
                Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
            ):
                yield client

        return self._agent(connected())

    def over_stdio(self, command, *arguments, name="tester", mode="legacy"):
        program, *start = COMMAND
        process = StdioServerParameters(command=program, args=[*start, "mcp", *arguments], env=command.env)
        return self._agent(Client(process, client_info=Implementation(name=name, version="1"), mode=mode))

    def _agent(self, client):
        return Agent(self._portal, self.enter_context(self._portal.wrap_async_context_manager(client)))
