"""What goes into a commit but must not be readable in a clone."""

import base64
import hmac
import os
import zlib
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE = 12
_PLAIN, _DEFLATED = b"p", b"z"


def digest(secret: bytes, purpose: str, data: bytes) -> str:
    return hmac.digest(secret, purpose.encode() + b"\0" + data, "sha256")[:16].hex()


def seal(secret: bytes, data: bytes) -> str:
    nonce = os.urandom(_NONCE)
    plain = _DEFLATED + zlib.compress(data) if len(data) > 512 else _PLAIN + data
    return base64.urlsafe_b64encode(nonce + _cipher(secret).encrypt(nonce, plain, None)).decode()


def unseal(secret: bytes, sealed: str) -> bytes | None:
    """None if it was sealed under another secret, as in a repository that was adopted from a clone."""
    from cryptography.exceptions import InvalidTag

    data = base64.urlsafe_b64decode(sealed)
    try:
        plain = _cipher(secret).decrypt(data[:_NONCE], data[_NONCE:], None)
    except InvalidTag:
        return None
    return zlib.decompress(plain[1:]) if plain[:1] == _DEFLATED else plain[1:]


@lru_cache(maxsize=256)
def _cipher(secret: bytes) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hmac.digest(secret, b"seal\0", "sha256"))
