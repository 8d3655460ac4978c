"""The methods of `Notes` that each run one operation.

Type checkers read their signatures from methods.pyi, which `scripts/library-stub` writes from the models.
"""

from notestore.library.binding import Method, Paging
from notestore.operations import (
    activity,
    attachments,
    audit,
    batch,
    corrections,
    history,
    keys,
    links,
    listing,
    members,
    moving,
    reading,
    restoring,
    retention,
    search,
    settings,
    sources,
    syncing,
    trash,
    view_links,
    writing,
)
from notestore.operations.proposals import deciding, showing
from notestore.operations.rollback import plan
from notestore.rewrite import redaction
from notestore.webhooks import receivers


class Methods:
    read = Method(reading.read, "path")
    write = Method(writing.write, "path", "content")
    edit = Method(writing.edit, "path")
    move = Method(moving.move, "path")
    delete = Method(moving.delete, "path")
    delete_folder = Method(moving.delete_folder, "folder")
    delete_file = Method(attachments.delete_file, "path")
    batch = Method(batch.batch, "operations")

    list = Method(listing.list_notes, "folder")
    iter_list = Paging(list)
    tags = Method(listing.list_tags, "folder")
    search = Method(search.search, "q")
    iter_search = Paging(search)

    backlinks = Method(links.backlinks, "path")
    iter_backlinks = Paging(backlinks)
    outlinks = Method(links.outlinks, "path")
    iter_outlinks = Paging(outlinks)
    read_link = Method(links.read_link, "link")
    resolve_link = Method(links.resolve, "link")

    history = Method(history.history, "path")
    iter_history = Paging(history, "revisions", view="list")
    entry = Method(activity.entry, "id")
    activity = Method(activity.activity)
    iter_activity = Paging(activity)
    restore = Method(restoring.restore, "path")
    restore_folder = Method(trash.restore_folder, "folder")
    trash = Method(trash.trash)
    iter_trash = Paging(trash)
    rollback = Method(plan.rollback)

    list_proposals = Method(showing.list_proposals, "state")
    iter_proposals = Paging(list_proposals)
    show_proposal = Method(showing.show_proposal, "id")
    accept_proposal = Method(deciding.accept_proposal, "id")
    reject_proposal = Method(deciding.reject_proposal, "id")

    correct = Method(corrections.correct, "path", "text")
    list_corrections = Method(corrections.list_corrections, "folder")
    iter_corrections = Paging(list_corrections)
    resolve_correction = Method(corrections.resolve, "id")

    sync_changes = Method(syncing.list_changes, "folder")
    sync_contents = Method(syncing.read_contents, "items")
    sync_apply = Method(syncing.apply_steps, "steps")

    describe = Method(settings.describe)
    change_settings = Method(settings.change_settings)
    reactivate = Method(retention.reactivate)
    retention = Method(retention.retention)
    redact = Method(redaction.redact)
    sync_source = Method(sources.sync_source, "name")
    create_key = Method(keys.create_key, "label")
    list_keys = Method(keys.list_keys)
    revoke_key = Method(keys.revoke_key, "prefix")
    list_connections = Method(keys.list_connections)
    disconnect = Method(keys.disconnect, "prefix")
    add_member = Method(members.add_member, "email")
    list_members = Method(members.list_members)
    change_member = Method(members.change_member, "id")
    remove_member = Method(members.remove_member, "id")
    audit = Method(audit.audit)
    iter_audit = Paging(audit)
    create_view_link = Method(view_links.create_link)
    list_view_links = Method(view_links.list_links)
    revoke_view_link = Method(view_links.revoke_link, "id")
    add_webhook = Method(receivers.add_webhook, "url")
    list_webhooks = Method(receivers.list_webhooks)
    retry_webhook = Method(receivers.retry_webhook, "id")
    remove_webhook = Method(receivers.remove_webhook, "id")
