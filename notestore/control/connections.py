"""The OAuth codes and tokens of assistants, as hashes. A connection's rights are its row among the keys."""

import secrets
from typing import NamedTuple

from notestore.control.database import Control
from notestore.control.keys import token_hash

ACCESS_TOKEN_START = "nsa_"
ACCESS_SECONDS = 3600

_CODES_PER_MAKER = 20
# The one before the newest stays, for the requests that were under way during a refresh.
_ACCESS_TOKENS_PER_CONNECTION = 2


class CodeRecord(NamedTuple):
    maker: str
    consent: str
    expires: int
    used_for: str | None


class ConnectionRecord(NamedTuple):
    prefix: str
    resource: str
    client: bytes
    refresh: bytes


class Tokens(NamedTuple):
    access: str
    refresh: str


class Connections:
    def __init__(self, control: Control) -> None:
        self._control = control

    def add_code(self, code: str, maker: str, consent: str, expires: int) -> None:
        self._control.connection.execute(
            "INSERT INTO authorization_codes (hash, maker, consent, expires) VALUES (?, ?, ?, ?)",
            (token_hash(code), maker, consent, expires),
        )
        self._keep_newest("authorization_codes", "maker", maker, _CODES_PER_MAKER)

    def code(self, code: str) -> CodeRecord | None:
        query = "SELECT maker, consent, expires, used_for FROM authorization_codes WHERE hash = ?"
        row = self._control.connection.execute(query, (token_hash(code),)).fetchone()
        return CodeRecord(*row) if row else None

    def add(self, prefix: str, code: str, client_id: str, resource: str, now: int) -> Tokens:
        """Use up a code, and give the connection's first tokens."""
        family, connection = f"nsr_{secrets.token_hex(20)}", self._control.connection
        query = "UPDATE authorization_codes SET used_for = ? WHERE hash = ?"
        connection.execute(query, (prefix, token_hash(code)))
        connection.execute(
            "INSERT INTO connections (key, resource, client, family, refresh) VALUES (?, ?, ?, ?, ?)",
            (prefix, resource, token_hash(client_id), token_hash(family), b""),
        )
        return self.rotate(prefix, family, now)

    def rotate(self, prefix: str, refresh_token: str, now: int) -> Tokens:
        refresh = f"{_family(refresh_token)}.{secrets.token_hex(20)}"
        access, connection = ACCESS_TOKEN_START + secrets.token_hex(32), self._control.connection
        connection.execute("UPDATE connections SET refresh = ? WHERE key = ?", (token_hash(refresh), prefix))
        connection.execute(
            "INSERT INTO access_tokens (hash, key, expires) VALUES (?, ?, ?)",
            (token_hash(access), prefix, now + ACCESS_SECONDS * 1000),
        )
        self._keep_newest("access_tokens", "key", prefix, _ACCESS_TOKENS_PER_CONNECTION)
        return Tokens(access, refresh)

    def by_refresh_token(self, token: str) -> ConnectionRecord | None:
        """Any that the connection has ever had finds it, so a reused one is known without a row for each."""
        return self._where("family = ?", token_hash(_family(token)))

    def by_access_token(self, token: str, now: int) -> ConnectionRecord | None:
        condition = "key = (SELECT t.key FROM access_tokens t WHERE t.hash = ? AND t.expires > ?)"
        return self._where(condition, token_hash(token), now)

    def get(self, prefix: str) -> ConnectionRecord | None:
        return self._where("key = ?", prefix)

    def catch_up(self, later: ConnectionRecord) -> None:
        """After a recovery: the tokens that had been replaced by `later` do not work again."""
        query = "UPDATE connections SET refresh = ? WHERE key = ? AND refresh != ?"
        if self._control.connection.execute(query, (later.refresh, later.prefix, later.refresh)).rowcount:
            self._keep_newest("access_tokens", "key", later.prefix, 0)

    def _where(self, condition: str, *values: object) -> ConnectionRecord | None:
        query = f"SELECT key, resource, client, refresh FROM connections WHERE {condition}"
        row = self._control.connection.execute(query, values).fetchone()
        return ConnectionRecord(*row) if row else None

    def _keep_newest(self, table: str, column: str, value: str, count: int) -> None:
        self._control.connection.execute(
            f"DELETE FROM {table} WHERE rowid IN"
            f" (SELECT rowid FROM {table} WHERE {column} = ? ORDER BY rowid DESC LIMIT 1000 OFFSET ?)",
            (value, count),
        )


def _family(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]
