"""How far an unused workspace on the free plan has come towards being deleted."""

from typing import Literal, NamedTuple

from notestore.settings import DAY

Stage = Literal["active", "warned", "expired"]

UNUSED_DAYS = 60
STAGE_DAYS = 30

_LONGEST_STEP = 2 * DAY
_USE_RESOLUTION = DAY // 24


class Idleness(NamedTuple):
    used: int
    stage: Stage = "active"
    ran: int = 0
    """How long the stage has been seen to last."""
    seen: int = 0
    """When `ran` was last brought up to date."""

    def is_worth_recording(self, now: int) -> bool:
        """Whether a use at this time changes enough to be worth a write."""
        return self.stage == "warned" or now - self.used > _USE_RESOLUTION

    def later(self, now: int) -> "Idleness | None":
        """The state after a run of the periodic job. None means that the time has come to delete.

        A stage is timed by adding up short steps, so days in which no one could have seen the warning,
        because the server was off or the clock jumped, do not count.
        """
        if self.stage == "active":
            return Idleness(self.used, "warned", 0, now) if now - self.used >= UNUSED_DAYS * DAY else self
        ran = self.ran + min(max(now - self.seen, 0), _LONGEST_STEP)
        days = STAGE_DAYS + (UNUSED_DAYS if self.stage == "warned" else 0)
        if ran < STAGE_DAYS * DAY or now - self.used < days * DAY:
            return Idleness(self.used, self.stage, ran, now)
        return Idleness(self.used, "expired", 0, now) if self.stage == "warned" else None

    @property
    def expires(self) -> int | None:
        """The earliest time at which it becomes read-only, unless it is already."""
        if self.stage == "active":
            return self.used + (UNUSED_DAYS + STAGE_DAYS) * DAY
        return self._stage_end if self.stage == "warned" else None

    @property
    def deleted(self) -> int:
        """The earliest time at which it is deleted."""
        return self._stage_end if self.expires is None else self.expires + STAGE_DAYS * DAY

    @property
    def _stage_end(self) -> int:
        return self.seen + STAGE_DAYS * DAY - self.ran
