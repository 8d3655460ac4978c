"""What a move does beyond moving: the links that it edits, and what still names the old path."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import Field

from notestore.change import Revision
from notestore.control.view_links import Links
from notestore.errors import Guardrail, InvalidPath
from notestore.hints import Advice
from notestore.links.canvases import canvas_warnings
from notestore.links.relinking import Moves, Relinked, relink
from notestore.links.tables import catch_up
from notestore.model import Model
from notestore.operations.models import Explained
from notestore.operations.operation import Mutation, Outcome
from notestore.paths import folded, printed
from notestore.settings import Settings
from notestore.store import Access
from notestore.workspace.draft import Draft
from notestore.workspace.reasons import relink_source
from notestore.workspace.rules import covers


class MoveEffects(Model):
    relinked: list[str] = Field(default_factory=list)
    """The notes whose links were edited, in this same change."""
    broken: list[str] = Field(default_factory=list)
    """The notes with a link that now leads elsewhere, and that the key may not or cannot mend."""
    warnings: list[str] = Field(default_factory=list)


def keep_links(
    draft: Draft, revisions: Sequence[Revision], moves: Sequence[Moves]
) -> tuple[list[Revision], dict[str, list[str]]]:
    """Relink. Give `revisions` with each note's last replaced by its head, and the `MoveEffects`."""
    moves = [each for each in moves if each.revisions]
    done = relink(draft, revisions, moves) if moves else Relinked([], [])
    withhold_reason(draft, done.revisions, revisions)
    heads = {each.note: each for each in done.revisions}
    latest = [heads.pop(each.note, each) for each in reversed(revisions)][::-1]
    folder = draft.caller.folder
    warnings = [f"Links outside {folder} were not checked."] if folder and moves else []
    warnings += canvas_warnings(draft, revisions, moves) if moves else []
    return latest, {
        "relinked": [each.path for each in done.revisions],
        "broken": done.broken,
        "warnings": warnings,
    }


def withhold_reason(draft: Draft, relinked: Sequence[Revision], others: Sequence[Revision]) -> None:
    """Keep the change's reason from the keys of the folders in which it has only edited links."""
    changed = (file for each in others for file in each.files)
    if relinked and (source := relink_source((each.file for each in relinked), changed)):
        header = draft.index.change_of(relinked[0]).header
        # A source that is there already tells each folder's reasons apart.
        if header.source is None:
            proposer = header.approved_by and header.actor
            draft.begin(
                header.reason, run=header.run, rollback=header.rollback, source=source, proposer=proposer
            )


def refuse_lifting_rules(draft: Draft, moved: Sequence[Revision]) -> None:
    rules = draft.workspace.settings.read_only_paths
    freed = [each for each in moved if not any(covers(rule, each.file) for rule in rules)]
    if lifted := [rule for rule in rules if any(covers(rule, each.origin or "") for each in freed)]:
        raise Guardrail(
            f"This would move notes out from under the read-only rule for {', '.join(lifted)}.",
            hint=Advice.FORCE(
                check="Add the new path to the read-only paths first. Or check that they may be writable"
            ),
            rules=lifted,
        )


class MovingRequest(Explained):
    @abstractmethod
    def relinks(self) -> bool:
        """Whether it has a move that updates links."""

    @abstractmethod
    def sources(self, settings: Settings) -> list[str]:
        """The files that it moves, and with a final slash the folders."""

    @abstractmethod
    def has_moves(self) -> bool: ...


Request = TypeVar("Request", bound=MovingRequest)
Reply = TypeVar("Reply", bound=MoveEffects)


class MovingMutation(Mutation[Request, Reply]):
    """Fills the link tables before the write, and asks the control database after it, outside the lock."""

    def writes(self, request: Request) -> bool:
        return not request.has_moves()

    def run(self, door: Access, request: Request) -> Outcome[Reply]:
        door.caller.require(self.role)
        if request.relinks():
            catch_up(door)
        try:
            outcome = super().run(door, request)
        except Guardrail as refusal:
            if warnings := _left_behind(door, request):
                refusal.details["warnings"] = warnings
            raise
        warnings = outcome.reply.warnings + _left_behind(door, request)
        return outcome._replace(reply=outcome.reply.model_copy(update={"warnings": warnings}))


def moving_mutation(
    name: str,
) -> Callable[[Callable[[Request, Draft], Reply]], MovingMutation[Request, Reply]]:
    return lambda function: MovingMutation(function, name, "write")


def _left_behind(access: Access, request: MovingRequest) -> list[str]:
    """For a master: the rules, keys and view links that name what moves. None of them follows it."""
    if not (request.has_moves() and access.caller.may("master")):
        return []
    try:
        sources = [folded(each) for each in request.sources(access.store.settings)]
    except InvalidPath:
        # A batch was refused before it came to that path.
        return []
    record, now = access.store.workspaces.get(access.record.id), access.store.clock()

    def named(place: str) -> bool:
        place = folded(place)
        return any(
            f"{place}/".startswith(each) if each.endswith("/") else place in (each, printed(each))
            for each in sources
        )

    keys = [key for key in access.store.keys.of(record.id) if key.is_valid(now)]
    links = [link for link in Links(access.store.control).of(record.id) if link.is_valid(now)]
    return [
        *(
            f"The read-only rule for {rule} does not follow the move."
            for rule in record.settings.read_only_paths
            if named(rule)
        ),
        *(
            f"The {key.kind} {key.prefix} ({key.label}) is limited to {place}, and does not follow the move."
            for key in keys
            for place in (key.folder, *(key.write_paths or ()))
            if place and named(place)
        ),
        *(
            f"The view link {link.id} is for {printed(link.place)}, and does not follow the move."
            for link in links
            if named(link.place)
        ),
    ]
