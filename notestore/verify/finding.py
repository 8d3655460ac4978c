"""A problem that verifying a data folder or a backup reports."""

from typing import Self

from notestore.errors import NotestoreError
from notestore.model import Model


class Finding(Model):
    file: str
    """What is damaged or missing."""
    message: str
    hint: str
    workspace: str | None = None

    @classmethod
    def of(cls, error: NotestoreError) -> Self:
        return cls(file=error.details["file"], message=error.message, hint=error.hint)
