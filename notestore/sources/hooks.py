"""Checking that a call to a source's hook comes from its git host."""

import hmac
import secrets
from collections.abc import Mapping

from notestore.change import Actor
from notestore.control.sources import Sources
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import InvalidRequest, NotFound, Unauthorized
from notestore.store import Access, Store
from notestore.workspace.caller import Caller, Context

_SIGNATURES = ("x-hub-signature-256", "x-gitea-signature", "x-forgejo-signature")
_TOKEN = "x-gitlab-token"


class HookCall:
    """One call: if it `is_signed`, pass its body to `update`. Then ask to `admit` it."""

    def __init__(self, store: Store, workspace: str, source: str, headers: Mapping[str, str]) -> None:
        self._store, self._source = store, source
        self._record: WorkspaceRecord | None
        try:
            self._record = store.workspaces.named(workspace)
            self._secret = Sources(store.control).named(self._record.id, source).secret.encode()
        except (NotFound, InvalidRequest):
            # What does not exist is refused just as a wrong signature is, so no one can probe for names.
            self._record, self._secret = None, secrets.token_bytes()
        self._signature = next((headers[name] for name in _SIGNATURES if name in headers), None)
        self._token = headers.get(_TOKEN, "")
        self._digest = hmac.new(self._secret, digestmod="sha256")

    @property
    def is_signed(self) -> bool:
        """False for GitLab, which sends the secret itself."""
        return self._signature is not None

    def update(self, piece: bytes) -> None:
        self._digest.update(piece)

    def admit(self, context: Context | None) -> Access:
        sent, expected = self._token, self._secret
        if self._signature is not None:
            sent = self._signature.removeprefix("sha256=").lower()
            expected = self._digest.hexdigest().encode()
        if not hmac.compare_digest(sent.encode("latin-1", "replace"), expected) or self._record is None:
            raise Unauthorized(
                "The signature is missing or wrong, or there is no such source.",
                hint="Give the git host the secret that notestore source add printed.",
            )
        caller = Caller(Actor("webhook", self._source, "hook"), "read", context=context)
        return Access(self._store, self._record, caller)
