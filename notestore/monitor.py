"""What the library tells whoever watches it. By itself it tells no one."""


class Monitor:
    """Called from any thread, on the write path: be quick, and never raise."""

    def published(self, changes: int, sync_seconds: float, index_seconds: float) -> None:
        """A group of changes became durable, and the index followed that much later."""

    def caught_up(self, seconds: float) -> None:
        """A writer opened the index or found it behind, and brought it level with git."""

    def job_ran(self, job: str, *, ok: bool) -> None:
        """A piece of background work ended."""
