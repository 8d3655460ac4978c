"""Encrypting a backup's pieces with age, so that the machine which makes them cannot read them back."""

from collections.abc import Sequence
from pathlib import Path

import pyrage

from notestore.errors import InvalidRequest

SUFFIX = ".age"


class Encryption:
    """With no recipients, pieces are written plain."""

    def __init__(self, recipients: Sequence[str] = (), identity_files: Sequence[Path] = ()) -> None:
        self._recipients = [_recipient(each) for each in recipients]
        self._identities = [identity for file in identity_files for identity in _identities(file)]
        self.recipients = tuple(sorted({str(each) for each in self._recipients}))

    def require_identity(self) -> None:
        if not self._identities:
            raise InvalidRequest(
                "The backup is encrypted, and this needs to read it.",
                hint="Add --identity FILE, with the file that age-keygen wrote.",
            )

    def encrypt(self, plain: Path, to: Path) -> None:
        pyrage.encrypt_file(str(plain), str(to), self._recipients)

    def decrypt(self, encrypted: Path, to: Path, name: str) -> None:
        """The file has matched its checksum, so a failure here is no damage."""
        self.require_identity()
        try:
            pyrage.decrypt_file(str(encrypted), str(to), self._identities)
        except pyrage.DecryptError as error:
            raise InvalidRequest(
                f"{name} in the backup could not be decrypted: {error}.",
                hint="Give --identity for one of the recipients that its snapshot lists. It is repeatable.",
            ) from None


def _recipient(text: str) -> object:
    try:
        return pyrage.x25519.Recipient.from_str(text.strip())
    except pyrage.RecipientError:
        # It is not quoted, since it may be the secret key.
        raise InvalidRequest(
            "A --recipient is not an age public key.", hint="Give the age1… that age-keygen -y FILE prints."
        ) from None


def _identities(file: Path) -> list[object]:
    data = file.expanduser().read_bytes()
    # PowerShell writes a program's output as UTF-16.
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", errors="replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    try:
        return [pyrage.x25519.Identity.from_str(line) for line in lines or [""]]
    except pyrage.IdentityError:
        raise InvalidRequest(
            f"{file} is not an age identity file.",
            hint="Give the file that age-keygen wrote, with its AGE-SECRET-KEY-1… line and no passphrase.",
        ) from None
