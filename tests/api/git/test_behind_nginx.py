"""Real nginx, with the manual's configuration, in front of a real server."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path
from random import Random
from urllib.parse import quote

import httpx2
import pytest

from tests.api.git.clones import ENVIRONMENT
from tests.api.web.visitor import Page
from tests.imports.hosts import self_signed
from tests.support import Api, Server, git, ok

MANUAL = (Path(__file__).parents[3] / "docs" / "operating.md").read_text()
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")

pytestmark = pytest.mark.skipif(not NGINX and "CI" not in os.environ, reason="nginx is not installed")


def block(language, holding):
    return next(each for each in re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL) if holding in each)


def replaced(text, replacements):
    for old, new in replacements.items():
        text, count = re.subn(old, new, text)
        assert count, old
    return text


class Site:
    """Only the ports, the host's name and the certificate's place differ from the manual."""

    def __init__(self, folder, command):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = free.getsockname()
        self.url = f"https://127.0.0.1:{self.address[1]}"
        self.certificate, self.log = folder / "site.pem", folder / "nginx.log"
        self_signed(self.certificate)
        settings = replaced(block("ini", "PUBLIC_URL"), {"https://notes.example.com": self.url})
        env = dict(line.split("=") for line in settings.splitlines() if "NOTESTORE_DATA" not in line)
        self.server = Server(command, env=env)
        places = {
            "listen 443": f"listen 127.0.0.1:{self.address[1]}",
            r"/etc/letsencrypt/\S+\.pem": str(self.certificate),
            "http://127.0.0.1:8470": self.server.url.rstrip("/"),
        }
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; error_log {self.log}; events {{}}\n"
            f"http {{ access_log {self.log}; {' '.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n"
            f"{replaced(block('nginx', 'server'), places)} }}\n"
        )
        self.nginx = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", self.log])
        trust = ssl.create_default_context(cafile=self.certificate)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.client = httpx2.Client(base_url=self.url, verify=trust, trust_env=False, timeout=60)

    def wait(self):
        while True:
            assert self.nginx.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(self.address) == 0:
                    return
            time.sleep(0.02)

    def open(self, path):
        return Page(self, self.client.get(path, headers={"Accept": "text/html"}, follow_redirects=True))

    def close(self):
        self.client.close()
        self.nginx.terminate()
        self.nginx.wait()
        self.server.kill()


@pytest.fixture
def site(tmp_path, command, key):
    started = Site(tmp_path, command)
    try:
        started.wait()
        yield started
    finally:
        started.close()


def test_people_sign_in_and_push_through_it(site, key, tmp_path):
    api = Api(site.client, key)
    path = "/".join(["語" * 80] * 4)
    assert len(path.encode()) == 963
    api.write(path, "far away\n")
    form, fields = site.open(f"/notes/{quote(path)}").form("/sign-in")
    reply = site.client.post(form["action"], data=fields | {"key": key}, headers={"Origin": site.url})
    assert "Secure" in reply.headers["set-cookie"]
    assert "far away" in site.open(reply.headers["location"]).text

    env = ENVIRONMENT | {"GIT_SSL_CAINFO": str(site.certificate)}
    git(tmp_path, "clone", f"{site.url.replace('//', f'//me:{key}@')}/git/default.git", "clone", env=env)
    # Over 1 MiB, which git sends in chunks, and which nginx would refuse by default.
    (tmp_path / "clone" / "photo.jpg").write_bytes(photo := Random(1).randbytes(3_000_000))
    api.write("100% sure #1", "written meanwhile\n")
    for arguments in ("add .", "commit -m photo", "push origin HEAD:refs/for/main", "pull --ff-only"):
        git(tmp_path / "clone", *arguments.split(), env=env)
    assert api.get("/files/photo.jpg").content == photo
    assert (tmp_path / "clone" / "100% sure #1.md").read_text() == "written meanwhile\n"


def test_a_view_links_secret_is_in_no_log_even_while_the_server_is_down(site, key):
    api = Api(site.client, key)
    api.write("a", "shared\n")
    link = ok(api.post("/links", {"path": "a"}))["url"]
    assert "shared" in site.open(link).text
    site.server.kill()
    assert site.client.get(link).status_code == 502
    assert site.client.get("/static/site.css", headers={"Referer": link}).status_code == 502
    assert link.rstrip("/").rpartition("/")[2] not in site.log.read_text()
