"""A change as a commit message, and back. Every trailer is named here; docs/storage.md describes them."""

import json
from typing import Any, cast

from pydantic_core import to_json

from notestore.change import Actor, ActorKind, Blob, Change, Header, Receipt, Remark, Revision
from notestore.times import format_time, parse_time

LABEL = "Label"
KEY_PREFIX = "Key-Prefix"
REASON = "Reason"
ACTOR = "Actor"
VIA = "Via"
TRIGGER = "Trigger"
APPROVED_BY = "Approved-By"
CHANGE = "Change"
TIME = "Time"
CLOCK = "Clock"
RUN = "Run"
ROLLBACK = "Rollback"
SOURCE = "Source"
PUSHED = "Pushed"
RETIRED = "Retired"
REVISION = "Revision"
REMARK = "Remark"
IDEMPOTENCY = "Idempotency"
CONTEXT = "Context"


def format_message(change: Change) -> str:
    header, actor = change.header, change.header.actor
    lines = [_subject(change), "", f"{LABEL}: {actor.label}", f"{KEY_PREFIX}: {actor.prefix}"]
    lines += f"{REASON}: {header.reason}", f"{ACTOR}: {actor.kind}"
    if actor.via:
        lines.append(f"{VIA}: {actor.via}")
    if actor.trigger:
        lines.append(f"{TRIGGER}: {actor.trigger}")
    if header.approved_by:
        lines.append(f"{APPROVED_BY}: {_format_approver(header.approved_by)}")
    lines += f"{CHANGE}: {header.id}", f"{TIME}: {format_time(header.time)}"
    if change.clock is not None:
        lines.append(f"{CLOCK}: {format_time(change.clock)}")
    if header.run:
        lines.append(f"{RUN}: {header.run}")
    if header.rollback:
        lines.append(f"{ROLLBACK}: {header.rollback}")
    if header.source:
        lines.append(f"{SOURCE}: {header.source}")
    if change.pushed:
        lines.append(f"{PUSHED}: {change.pushed}")
    if change.retired:
        lines.append(f"{RETIRED}: {' '.join(change.retired)}")
    lines += map(_format_entry, change.entries)
    if change.receipt:
        lines.append(f"{IDEMPOTENCY}: {' '.join(change.receipt)}")
    if header.context:
        lines.append(f"{CONTEXT}: {header.context}")
    message = "\n".join(lines) + "\n"
    if message.count("\n") != len(lines) or "\0" in message:
        raise ValueError("a value would break out of its trailer")
    return message


def parse_message(message: str) -> Change:
    """Raises ValueError for a message that we did not write."""
    values: dict[str, str] = {}
    entries: list[Revision | Remark] = []
    try:
        for line in message.removesuffix("\n").split("\n")[2:]:
            name, value = line.split(": ", 1)
            if name == REVISION:
                entries.append(_parse_revision(json.loads(value)))
            elif name == REMARK:
                entries.append(_parse_remark(json.loads(value)))
            else:
                values[name] = value
        kind = cast(ActorKind, values[ACTOR])
        header = Header(
            id=values[CHANGE],
            time=parse_time(values[TIME]),
            actor=Actor(kind, values[LABEL], values[KEY_PREFIX], values.get(VIA), values.get(TRIGGER)),
            reason=values[REASON],
            run=values.get(RUN),
            context=values.get(CONTEXT),
            rollback=values.get(ROLLBACK),
            source=values.get(SOURCE),
            approved_by=_parse_approver(json.loads(values[APPROVED_BY])) if APPROVED_BY in values else None,
        )
        receipt = Receipt(*values[IDEMPOTENCY].split(" ")) if IDEMPOTENCY in values else None
        clock = parse_time(values[CLOCK]) if CLOCK in values else None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a trailer is missing or malformed: {error}") from error
    retired = tuple(values.get(RETIRED, "").split())
    return Change(header, tuple(entries), receipt, values.get(PUSHED), retired, clock)


def _subject(change: Change) -> str:
    """Starts with a word of ours, so that no user's text can begin a line."""
    header, entries = change.header, change.entries
    if not entries:
        return f"workspace: {header.reason}"
    last = entries[-1]
    verb, what = _verb(last), (last.file or "workspace").removesuffix(".md")
    if len(entries) > 1:
        verb = verb if len(set(map(_verb, entries))) == 1 else "change"
        what = what if (notes := len({entry.note for entry in entries})) == 1 else f"{notes} files"
    return f"{'rollback' if header.rollback else verb} {what}: {header.reason}"


def _verb(entry: Revision | Remark) -> str:
    return "restore" if isinstance(entry, Revision) and entry.restored is not None else entry.op


def _format_approver(actor: Actor) -> str:
    return to_json({name: value for name, value in actor._asdict().items() if value is not None}).decode()


def _parse_approver(record: dict[str, Any]) -> Actor:
    return Actor(record["kind"], record["label"], record["prefix"], record.get("via"))


def _format_entry(entry: Revision | Remark) -> str:
    record: dict[str, object] = {
        "entry": entry.entry,
        "op": entry.op,
        "id": entry.note,
        "seq": entry.seq,
        "file": entry.file,
    }
    if entry.blob:
        record["blob"], record["size"] = entry.blob
    if isinstance(entry, Remark):
        record["correction"] = entry.correction
    elif entry.origin or entry.restored is not None or entry.undoes:
        record |= {"from": entry.origin, "restored": entry.restored, "undoes": entry.undoes or None}
    if entry.thinned:
        record["thinned"] = True
    if None in record.values():
        record = {key: value for key, value in record.items() if value is not None}
    return f"{REMARK if isinstance(entry, Remark) else REVISION}: {to_json(record).decode()}"


def _parse_blob(record: dict[str, Any]) -> Blob | None:
    return Blob(record["blob"], record["size"]) if "blob" in record else None


def _parse_revision(record: dict[str, Any]) -> Revision:
    return Revision(
        entry=record["entry"],
        op=record["op"],
        note=record["id"],
        seq=record["seq"],
        file=record["file"],
        blob=_parse_blob(record),
        origin=record.get("from"),
        restored=record.get("restored"),
        undoes=tuple(record.get("undoes", ())),
        thinned=record.get("thinned", False),
    )


def _parse_remark(record: dict[str, Any]) -> Remark:
    return Remark(
        entry=record["entry"],
        op=record["op"],
        note=record.get("id"),
        seq=record.get("seq"),
        file=record.get("file"),
        correction=record.get("correction"),
        thinned=record.get("thinned", False),
        blob=_parse_blob(record),
    )
