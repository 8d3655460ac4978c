"""A real OpenID Connect provider on loopback."""

import subprocess
import sys

import httpx2

_PROGRAM = """
import sys, oidc_provider_mock
with oidc_provider_mock.run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
    print(server.server_port, flush=True)
    sys.stdin.read()
"""


class Provider:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([sys.executable, "-c", _PROGRAM], text=True, **pipes)
        self.url = f"http://localhost:{int(self._process.stdout.readline())}"
        self.client = httpx2.Client(base_url=self.url, timeout=60, trust_env=False)

    def settings_for(self, origin):
        made = self.client.post(
            "/oauth2/clients", json={"redirect_uris": [f"{origin}/sign-in/callback"]}
        ).json()
        return {
            "oidc_issuer": self.url,
            "oidc_client_id": made["client_id"],
            "oidc_client_secret": made["client_secret"],
        }

    def account(self, subject, email, **claims):
        claims = {"email": email, "email_verified": True, "name": subject.title()} | claims
        self.client.put(f"/users/{subject}", json=claims).raise_for_status()
        return subject

    def answer(self, visitor, subject, wanted="/", change=lambda address: address):
        """Begin a sign-in, and return the address that the provider sends the browser back to."""
        sent = visitor.client.get("/sign-in/provider", params={"next": wanted}, follow_redirects=False)
        answered = self.client.post(change(sent.headers["location"]), data={"sub": subject})
        assert answered.is_redirect, answered.text
        return answered.headers["location"]

    def close(self):
        self.client.close()
        self._process.communicate()
