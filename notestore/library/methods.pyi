# Written by scripts/library-stub from the operations' models. Do not edit it.
# ruff: noqa: E501
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Literal, overload

import notestore.operations.activity
import notestore.operations.audit
import notestore.operations.batch
import notestore.operations.corrections
import notestore.operations.entries
import notestore.operations.history
import notestore.operations.keys
import notestore.operations.links
import notestore.operations.listing
import notestore.operations.members
import notestore.operations.models
import notestore.operations.moving
import notestore.operations.proposals.deciding
import notestore.operations.proposals.showing
import notestore.operations.reading
import notestore.operations.retention
import notestore.operations.rollback.models
import notestore.operations.search
import notestore.operations.settings
import notestore.operations.sync_steps
import notestore.operations.syncing
import notestore.operations.trash
import notestore.operations.view_links
import notestore.operations.writing
import notestore.rewrite.redaction
import notestore.sources.syncing
import notestore.webhooks.receivers

class Methods:
    def read(
        self,
        path: str,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        fresh: bool = False,
        at: str | date | None = None,
        section: str | None = None,
        outline: bool = False,
        run: str | None = None,
    ) -> notestore.operations.reading.Note:
        """Read a note, with its revision number and open corrections."""
    def write(
        self,
        path: str,
        content: str,
        *,
        id: str | None = None,
        base_revision: int | None = None,
        merge: bool = False,
        overwrite: bool = False,
        force: bool = False,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.writing.Saved:
        """Create a note, or with baseRevision replace its whole text."""
    def edit(
        self,
        path: str,
        *,
        id: str | None = None,
        base_revision: int | None = None,
        expect: str | None = None,
        replace: str | None = None,
        patch: str | None = None,
        append: str | None = None,
        create: bool = False,
        section: str | None = None,
        set: Mapping[str, object] | None = None,
        unset: Sequence[str] | None = None,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.writing.Edited:
        """Change part of a note. If others have changed other parts since baseRevision, both are kept."""
    def move(
        self,
        path: str | None = None,
        *,
        folder: str | None = None,
        to: str,
        base_revision: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        update_links: bool = True,
        force: bool = False,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.moving.Moved | notestore.operations.moving.MovedFolder:
        """Move a note or a folder. Ids, history and links go along, and nothing is ever overwritten."""
    def delete(
        self,
        path: str,
        *,
        id: str | None = None,
        base_revision: int,
        kind: Literal["note", "attachment"] = "note",
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.models.Written:
        """Delete a note. Its history stays, and restore brings it back. Deleting it again adds nothing."""
    def delete_folder(
        self,
        folder: str,
        *,
        force: bool = False,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.models.Changed:
        """Delete every note and attachment in a folder, as one change. Deleting it again adds nothing."""
    def delete_file(
        self,
        path: str,
        *,
        id: str | None = None,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
        base_revision: int,
    ) -> notestore.operations.models.Written:
        """Delete an attachment. Its history stays, and restore brings it back. Deleting it again adds nothing."""
    def batch(
        self,
        operations: Sequence[
            notestore.operations.batch.BatchWrite
            | notestore.operations.batch.BatchEdit
            | notestore.operations.batch.BatchMove
            | notestore.operations.batch.BatchDelete
            | notestore.operations.batch.BatchDeleteFolder
            | notestore.operations.batch.BatchRestore
            | Mapping[str, object]
        ],
        *,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
        dry_run: bool = False,
    ) -> notestore.operations.batch.Applied:
        """Apply several operations as one change, all or none."""
    def list(
        self,
        folder: str | None = None,
        *,
        fresh: bool = False,
        tag: Sequence[str] = [],
        where: Sequence[str] = [],
        kind: Literal["note", "attachment"] = "note",
        deleted: bool = False,
        at: str | date | None = None,
        depth: int | None = None,
        sort: str | None = None,
        fields: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> notestore.operations.listing.Listing:
        """List notes in path order, or chosen and sorted by their tags and fields."""
    def iter_list(
        self,
        folder: str | None = None,
        *,
        fresh: bool = False,
        tag: Sequence[str] = [],
        where: Sequence[str] = [],
        kind: Literal["note", "attachment"] = "note",
        deleted: bool = False,
        at: str | date | None = None,
        depth: int | None = None,
        sort: str | None = None,
        fields: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Iterator[notestore.operations.listing.Listed]:
        """The items of all pages of `list`. `limit` is a page's size."""
    def tags(self, folder: str | None = None) -> notestore.operations.listing.Tags:
        """List the tags of the notes, the most used first."""
    def search(
        self,
        q: str,
        *,
        folder: str | None = None,
        tag: Sequence[str] = [],
        where: Sequence[str] = [],
        match: Literal["best", "all"] = "best",
        removed: bool = False,
        limit: int = 20,
        offset: int = 0,
    ) -> notestore.operations.search.Matches:
        """Find notes by keywords or a question, best first. Case, accents and word forms do not matter."""
    def iter_search(
        self,
        q: str,
        *,
        folder: str | None = None,
        tag: Sequence[str] = [],
        where: Sequence[str] = [],
        match: Literal["best", "all"] = "best",
        removed: bool = False,
        limit: int = 20,
        offset: int = 0,
    ) -> Iterator[notestore.operations.search.Match]:
        """The items of all pages of `search`. `limit` is a page's size."""
    def backlinks(
        self,
        path: str,
        *,
        limit: int = 100,
        cursor: str | None = None,
        kind: Literal["note", "attachment"] = "note",
    ) -> notestore.operations.links.Backlinks:
        """List the lines that link to a note or an attachment, in path order."""
    def iter_backlinks(
        self,
        path: str,
        *,
        limit: int = 100,
        cursor: str | None = None,
        kind: Literal["note", "attachment"] = "note",
    ) -> Iterator[notestore.operations.links.Backlink]:
        """The items of all pages of `backlinks`. `limit` is a page's size."""
    def outlinks(
        self,
        path: str | None = None,
        *,
        limit: int = 100,
        cursor: str | None = None,
        folder: str | None = None,
        broken: bool = False,
    ) -> notestore.operations.links.Outlinks:
        """List the links of a note or a folder and where each leads, or only those that are broken."""
    def iter_outlinks(
        self,
        path: str | None = None,
        *,
        limit: int = 100,
        cursor: str | None = None,
        folder: str | None = None,
        broken: bool = False,
    ) -> Iterator[notestore.operations.links.Outlink]:
        """The items of all pages of `outlinks`. `limit` is a page's size."""
    def read_link(
        self,
        link: str,
        *,
        from_: str | None = None,
        offset: int = 0,
        max_chars: int | None = None,
        outline: bool = False,
    ) -> notestore.operations.reading.Note:
        """Read the note that a link leads to, or only the section or block that it names."""
    def resolve_link(self, link: str, *, from_: str | None = None) -> notestore.operations.links.Place:
        """Find the note, attachment or folder that a link leads to."""
    @overload
    def history(
        self,
        path: str | None = None,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        view: Literal["list"] = "list",
        limit: int = 20,
        cursor: str | None = None,
        seq: int | None = None,
        from_seq: int | None = None,
    ) -> notestore.operations.history.Revisions:
        """List a note's revisions, or show one, a diff of two, or who wrote each line. It follows moves."""
    @overload
    def history(
        self,
        path: str | None = None,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        view: Literal["revision"],
        limit: int = 20,
        cursor: str | None = None,
        seq: int | None = None,
        from_seq: int | None = None,
    ) -> notestore.operations.history.OldRevision:
        """List a note's revisions, or show one, a diff of two, or who wrote each line. It follows moves."""
    @overload
    def history(
        self,
        path: str | None = None,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        view: Literal["diff"],
        limit: int = 20,
        cursor: str | None = None,
        seq: int | None = None,
        from_seq: int | None = None,
    ) -> notestore.operations.history.Diff:
        """List a note's revisions, or show one, a diff of two, or who wrote each line. It follows moves."""
    @overload
    def history(
        self,
        path: str | None = None,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        view: Literal["blame"],
        limit: int = 20,
        cursor: str | None = None,
        seq: int | None = None,
        from_seq: int | None = None,
    ) -> notestore.operations.history.Blame:
        """List a note's revisions, or show one, a diff of two, or who wrote each line. It follows moves."""
    def iter_history(
        self,
        path: str | None = None,
        *,
        offset: int = 0,
        max_chars: int | None = None,
        id: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        view: Literal["list"] = "list",
        limit: int = 20,
        cursor: str | None = None,
        seq: int | None = None,
        from_seq: int | None = None,
    ) -> Iterator[notestore.operations.history.Row]:
        """The revisions of all pages of `history`. `limit` is a page's size."""
    def entry(self, id: int) -> notestore.operations.activity.EntryWithSnapshot:
        """Show one entry, with the note as it was just before."""
    def activity(
        self,
        *,
        path: str | None = None,
        note_id: str | None = None,
        folder: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        prefix: str | None = None,
        run: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        op: Literal["add", "update", "delete", "move", "correct", "redact", "reload", "expire"] | None = None,
        limit: int = 50,
        before: int | None = None,
        after: int | None = None,
    ) -> notestore.operations.activity.Entries:
        """List who changed what, when and why: newest first, or what followed an entry."""
    def iter_activity(
        self,
        *,
        path: str | None = None,
        note_id: str | None = None,
        folder: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        prefix: str | None = None,
        run: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        op: Literal["add", "update", "delete", "move", "correct", "redact", "reload", "expire"] | None = None,
        limit: int = 50,
        before: int | None = None,
        after: int | None = None,
    ) -> Iterator[notestore.operations.entries.Entry]:
        """The items of all pages of `activity`. `limit` is a page's size."""
    def restore(
        self,
        path: str | None = None,
        *,
        id: str | None = None,
        seq: int,
        base_revision: int,
        to: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.models.Written:
        """Add a revision with the content of an earlier one. This also brings back a deleted note."""
    def restore_folder(
        self,
        folder: str,
        *,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
        change_id: str | None = None,
    ) -> notestore.operations.trash.RestoredFolder:
        """Bring back a folder's deleted notes and attachments, as one change. Nothing is overwritten."""
    def trash(
        self, *, q: str | None = None, folder: str | None = None, before: int | None = None, limit: int = 50
    ) -> notestore.operations.trash.Trashed:
        """List or search what is deleted, most recently deleted first."""
    def iter_trash(
        self, *, q: str | None = None, folder: str | None = None, before: int | None = None, limit: int = 50
    ) -> Iterator[notestore.operations.trash.Deleted]:
        """The items of all pages of `trash`. `limit` is a page's size."""
    def rollback(
        self,
        *,
        prefix: str | None = None,
        run: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        path: str | None = None,
        note_id: str | None = None,
        folder: str | None = None,
        kind: Literal["note", "attachment"] = "note",
        idempotency_key: str | None = None,
        at: str | date | None = None,
        entry: int | None = None,
        change_id: str | Sequence[str] | None = None,
        reason: str | None = None,
        dry_run: bool = False,
        expected_revision: int | None = None,
        expected_digest: str | None = None,
        on_conflict: Literal["fail", "skip", "overwrite"] = "fail",
        force: bool = False,
    ) -> notestore.operations.rollback.models.RolledBack:
        """Go back to a time, or undo changes, a run or a key while keeping everyone else's work.

        It is one change, all or none, and can itself be undone."""
    def list_proposals(
        self,
        state: Literal["open", "accepted", "rejected", "withdrawn"] | None = None,
        *,
        run: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> notestore.operations.proposals.showing.ProposalList:
        """List the proposals, newest first."""
    def iter_proposals(
        self,
        state: Literal["open", "accepted", "rejected", "withdrawn"] | None = None,
        *,
        run: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Iterator[notestore.operations.proposals.showing.ProposalSummary]:
        """The items of all pages of `listProposals`. `limit` is a page's size."""
    def show_proposal(self, id: str) -> notestore.operations.proposals.showing.Proposal:
        """Show what accepting a proposal would do to today's notes. A closed one is shown as it was proposed."""
    def accept_proposal(
        self,
        id: str,
        *,
        idempotency_key: str | None = None,
        expected_digest: str | None = None,
        paths: Sequence[str] | None = None,
        reason: str | None = None,
    ) -> notestore.operations.proposals.deciding.Accepted:
        """Merge a proposal with today's notes, as one change: all of it, or some paths and reject the rest."""
    def reject_proposal(
        self, id: str, *, idempotency_key: str | None = None, reason: str | None = None
    ) -> notestore.operations.proposals.showing.ProposalSummary:
        """Reject a proposal. From its proposer, this withdraws it."""
    def correct(
        self,
        path: str,
        text: str,
        *,
        idempotency_key: str | None = None,
        reason: str = "added a correction",
        run: str | None = None,
        id: str | None = None,
        revision: int | None = None,
    ) -> notestore.operations.corrections.Corrected:
        """Attach a correction that comes with every read. The note's text and revision stay as they are."""
    def list_corrections(
        self, folder: str | None = None, *, limit: int = 100, cursor: str | None = None
    ) -> notestore.operations.corrections.OpenCorrections:
        """List the open corrections of notes that exist, oldest first."""
    def iter_corrections(
        self, folder: str | None = None, *, limit: int = 100, cursor: str | None = None
    ) -> Iterator[notestore.operations.corrections.OpenCorrection]:
        """The items of all pages of `corrections`. `limit` is a page's size."""
    def resolve_correction(
        self,
        id: str,
        *,
        idempotency_key: str | None = None,
        reason: str = "resolved a correction",
        run: str | None = None,
    ) -> notestore.operations.corrections.Corrected:
        """Close a correction of your own, or on a note that you may write. Closing it again adds nothing."""
    def sync_changes(
        self, folder: str | None = None, *, cursor: str | None = None, limit: int = 1000
    ) -> notestore.operations.syncing.SyncChanges:
        """List every note and attachment with its hash, and from the last cursor on, each new revision."""
    def sync_contents(
        self, items: Sequence[notestore.operations.syncing.Wanted | Mapping[str, object]]
    ) -> notestore.operations.syncing.SyncContents:
        """Get the contents of many revisions."""
    def sync_apply(
        self,
        steps: Sequence[notestore.operations.sync_steps.SyncStep | Mapping[str, object]],
        *,
        idempotency_key: str | None = None,
        reason: str,
        run: str | None = None,
    ) -> notestore.operations.syncing.StepsApplied:
        """Write, move and delete as one change, less the steps that are refused. No link is updated."""
    def describe(self) -> notestore.operations.settings.Description:
        """Describe the workspace, and the key that asks."""
    def change_settings(
        self,
        *,
        read_only_paths: Sequence[str] | None = None,
        read_only_fields: Sequence[str] | None = None,
        retention_days: int | None = None,
        language: str | None = None,
        expected_revision: str | None = None,
        dry_run: bool = False,
    ) -> notestore.operations.settings.ChangedSettings:
        """Replace the settings that are sent, and keep the others."""
    def reactivate(self) -> notestore.operations.retention.Reactivated:
        """Make an expired workspace writable again, and restart its count of idle days."""
    def retention(self) -> notestore.operations.retention.Retention:
        """Say how many days a replaced revision is kept, and who set that."""
    def redact(
        self,
        *,
        text: str | None = None,
        note_id: str | Sequence[str] | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> notestore.rewrite.redaction.Redacted:
        """Remove a text, or a whole note, from every revision and from the disk. This cannot be undone."""
    def sync_source(self, name: str) -> notestore.sources.syncing.Synced:
        """Bring a source's folder in step with its repository now."""
    def create_key(
        self,
        label: str,
        *,
        idempotency_key: str | None = None,
        role: Literal["read", "propose", "write", "master"] = "write",
        folder: str | None = None,
        write_paths: Sequence[str] | None = None,
        owner: str | None = None,
        expires_at: str | date | None = None,
    ) -> notestore.operations.keys.NewKey:
        """Make a key. Its secret is in this reply and nowhere else."""
    def list_keys(self) -> notestore.operations.keys.Keys:
        """List the workspace's keys and connections, revoked ones too, oldest first."""
    def revoke_key(self, prefix: str, *, cascade: bool = False) -> notestore.operations.keys.RevokedKey:
        """Stop a key and its connections from working, at once and in every process."""
    def list_connections(self) -> notestore.operations.keys.Keys:
        """List the assistants that you have connected, and that still work."""
    def disconnect(self, prefix: str) -> notestore.operations.keys.Key:
        """End the connection of an assistant that you connected."""
    def add_member(
        self,
        email: str,
        *,
        role: Literal["read", "propose", "write", "master"] = "write",
        folder: str | None = None,
        write_paths: Sequence[str] | None = None,
    ) -> notestore.operations.members.SavedMember:
        """Let a person sign in to this workspace. No mail is sent."""
    def list_members(self) -> notestore.operations.members.MemberList:
        """List the workspace's members, oldest first."""
    def change_member(
        self,
        id: str,
        *,
        role: Literal["read", "propose", "write", "master"] | None = None,
        folder: str | None = None,
        write_paths: Sequence[str] | None = None,
    ) -> notestore.operations.members.SavedMember:
        """Replace the rights that are sent, and keep the others. Their connections are held to them at once."""
    def remove_member(self, id: str, *, cascade: bool = False) -> notestore.operations.members.RemovedMember:
        """End a member's sign-ins and connections, at once and in every process."""
    def audit(self, *, limit: int = 100, cursor: str | None = None) -> notestore.operations.audit.AuditPage:
        """List who changed keys, members, links, webhooks and settings, newest first."""
    def iter_audit(
        self, *, limit: int = 100, cursor: str | None = None
    ) -> Iterator[notestore.operations.audit.AuditItem]:
        """The items of all pages of `audit`. `limit` is a page's size."""
    def create_view_link(
        self,
        *,
        idempotency_key: str | None = None,
        path: str | None = None,
        folder: str | None = None,
        expires_at: str | date | None = None,
    ) -> notestore.operations.view_links.NewLink:
        """Make an address that shows a note or a folder as it is now, with no sign-in and no history."""
    def list_view_links(self) -> notestore.operations.view_links.ViewLinks:
        """List the workspace's view links, revoked ones too, oldest first."""
    def revoke_view_link(self, id: str) -> notestore.operations.view_links.Link:
        """Stop a view link from working, at once and in every process."""
    def add_webhook(
        self, url: str, *, idempotency_key: str | None = None, folder: str | None = None
    ) -> notestore.webhooks.receivers.NewWebhook:
        """Send every later event to an address."""
    def list_webhooks(self) -> notestore.webhooks.receivers.WebhookList:
        """List the webhooks, and how each is doing."""
    def retry_webhook(self, id: str) -> notestore.webhooks.receivers.Webhook:
        """End a failing webhook's wait."""
    def remove_webhook(self, id: str) -> notestore.webhooks.receivers.Webhook:
        """Stop sending to a webhook, and forget its secret."""
