"""A clone as a person uses it, and the protocol by hand for what no client would send."""

import hashlib
import os
import re
import shlex
import subprocess
import sys
import zlib

from notestore.git.pack import entry_header, pack_header
from notestore.git.program import git_environment
from tests.support import IDENTITY, git

ENVIRONMENT = IDENTITY | {"GIT_TERMINAL_PROMPT": "0", "no_proxy": "*", "NO_PROXY": "*"}


def attempt(where, *arguments):
    """Git's exit status, and all that it printed."""
    done = subprocess.run(
        ["git", "-C", str(where), *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=git_environment() | ENVIRONMENT,
    )
    return done.returncode, done.stdout.decode(errors="replace")


def url_of(api, key=None):
    return f"http://me:{key or api.key}@{api.client.base_url.netloc.decode()}/git/{api.workspace}.git"


class Clone:
    def __init__(self, path, api, *options):
        self.path = path
        git(path.parent, "clone", *options, url_of(api), path, env=ENVIRONMENT)

    def git(self, *arguments, stdin=None):
        return git(self.path, *arguments, stdin=stdin, env=ENVIRONMENT).strip()

    def commit(self, subject, files=None):
        """Write these files, remove those given as None, and commit everything."""
        for name, content in (files or {}).items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--allow-empty-message", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def push(self, *arguments):
        status, output = attempt(self.path, "push", *arguments)
        assert status == 0, output
        return output

    def refused(self, *arguments):
        status, output = attempt(self.path, "push", *arguments)
        assert status == 1, output
        assert "[remote rejected]" in output, output
        return output

    def pull(self):
        self.git("pull", "--ff-only")

    def follow(self, output):
        """Run the commands that a refusal gave, as they were printed."""
        commands = re.findall(r"^remote:     (git .*?) *$", output, re.MULTILINE)
        assert commands, output
        script = ["sh", "-ec", "\n".join(commands)]
        done = subprocess.run(script, cwd=self.path, env=git_environment() | ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    def files(self):
        names = [name for name in self.git("ls-files", "-z").split("\0") if name and name[0] != "."]
        return {name: (self.path / name).read_bytes().decode() for name in names}

    def in_the_next_push(self, api, method, route, body):
        """Make a request after git has seen where main is, and before it sends anything."""
        url = f"{api.client.base_url}/api/v0/workspaces/{api.workspace}{route}"
        request = f"r.Request({url!r}, {body!r}, {{'Authorization': 'Bearer {api.key}'}}, method={method!r})"
        program = shlex.join(
            [sys.executable, "-S", "-c", f"import urllib.request as r; r.urlopen({request})"]
        )
        hook = self.path / ".git/hooks/pre-push"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f'#!/bin/sh\nrm "$0"\n{program}\n')
        os.chmod(hook, 0o700)


def packet(line):
    return b"%04x%s" % (len(line.encode()) + 4, line.encode())


def post(api, service, body, **headers):
    headers = {"Authorization": f"Bearer {api.key}", "Content-Type": f"application/x-{service}-request"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    return api.client.post(f"/git/{api.workspace}.git/{service}", content=body, headers=headers)


def pack_of(*entries):
    """Each entry is a type, what follows its header, and its data."""
    body = pack_header(len(entries)) + b"".join(
        entry_header(kind, len(data)) + base + zlib.compress(data) for kind, base, data in entries
    )
    return body + hashlib.sha1(body).digest()


def push_by_hand(api, old, new, pack):
    command = packet(f"{old} {new} refs/heads/main\0report-status side-band-64k")
    return post(api, "git-receive-pack", command + b"0000" + pack).text
