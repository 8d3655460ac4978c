"""One note's past: its timeline, a revision, two compared, blame, and bringing one back."""

from bisect import bisect_left
from typing import NamedTuple

from starlette.responses import Response

from notestore.errors import Conflict, Exists, InvalidPath, TooLarge
from notestore.operations.history import Blame, Span, history
from notestore.operations.restoring import restore
from notestore.operations.timeline import Located, locate, timeline
from notestore.text.lines import split_lines, without_end
from notestore_api.web import diffs
from notestore_api.web.pages.browsing import text_of
from notestore_api.web.prose.unlinked import PICTURE
from notestore_api.web.visit import Visit, page
from notestore_api.web.word_diff import LINE_CHARS, Piece, clipped

_AGES = 5


def _located(visit: Visit) -> Located:
    return locate(visit.access, **visit.given("id", "seq"))


def _history(visit: Visit) -> Response:
    of = timeline(visit.access, **visit.given("id", "before"))
    return visit.page("history", of=of, picture=PICTURE.search(of.head.path))


def _revision(visit: Visit) -> Response:
    of = _located(visit)
    text = text_of(visit, of.id, of.moment.seq)
    return visit.page("revision", of=of, document=visit.document(text, of.moment.path))


def _compare(visit: Visit) -> Response:
    of = _located(visit)
    from_seq = visit.number("from", of.older or 0)
    old = locate(visit.access, id=of.id, seq=from_seq).moment if from_seq else None
    table = refusal = None
    if of.kind == "note":
        try:
            table = diffs.compare(
                text_of(visit, of.id, old.seq) if old else "",
                text_of(visit, of.id, of.moment.seq),
                visit.access.store.settings.max_diff_cells,
                skip=visit.number("skip", 0),
                whole=bool(visit["whole"]),
            )
        except TooLarge as error:
            refusal = error
    picture = PICTURE.search(of.moment.path)
    return visit.page("compare", of=of, old=old, table=table, refusal=refusal, picture=picture)


class Blamed(NamedTuple):
    span: Span
    age: int
    """From 0 for the oldest of the note's lines to 4 for the newest."""
    lines: list[tuple[int, list[Piece]]]


def _blame(visit: Visit) -> Response:
    of, skip = _located(visit), visit.number("skip", 0)
    diffs.require_few_lines(text := text_of(visit, of.id, of.moment.seq))
    lines = split_lines(text)
    end, chars = skip, 0
    while end < min(len(lines), skip + diffs.PAGE_ROWS) and chars < diffs.PAGE_CHARS:
        chars += min(len(lines[end]), LINE_CHARS)
        end += 1
    blame = history(visit.access, id=of.id, view="blame", seq=of.moment.seq)
    assert isinstance(blame, Blame)
    seqs = sorted({span.seq for span in blame.spans})
    blocks = [
        Blamed(
            span,
            bisect_left(seqs, span.seq) * (_AGES - 1) // max(len(seqs) - 1, 1),
            [(number, clipped(without_end(lines[number - 1]))) for number in numbers],
        )
        for span in blame.spans
        if (numbers := range(max(span.start, skip + 1), min(span.start + span.lines, end + 1)))
    ]
    return visit.page("blame", of=of, blocks=blocks, next_skip=end if end < len(lines) else None)


def _restore(visit: Visit) -> Response:
    fields = visit.given("id", "seq", "base_revision", "to")
    try:
        restored = restore(visit.access, reason=f"restore revision {visit['seq'][:16]}", **fields)
    except Conflict:
        hint = "Look at what is new in its history. If you still mean it, restore again."
        error = Conflict("It changed after you opened that page, so nothing was restored.", hint=hint)
        return visit.page("restore", error, of=_located(visit), elsewhere=bool(visit["to"]))
    except Exists as error:
        taken = Exists(error.message, hint="Choose a free path for the one that you restore.")
        return visit.page("restore", taken, of=_located(visit), elsewhere=True)
    except InvalidPath as error:
        return visit.page("restore", error, of=_located(visit), elsewhere=True)
    return visit.redirect(f"/history/{restored.id}", "restored", restored.change_id)


ROUTES = [
    page("/history/{id}", _history),
    page("/history/{id}/{seq}", _revision),
    page("/compare/{id}", _compare),
    page("/blame/{id}", _blame),
    page("/restore", post=_restore, role="write"),
]
