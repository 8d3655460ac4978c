"""What the operator sets for all workspaces of an org."""

from notestore.control.workspaces import check_name
from notestore.model import Model
from notestore.operations.operation import operator_action
from notestore.operations.retention import Removal, due_under, policy_under
from notestore.settings import Days
from notestore.store import Store


class NamedOrg(Model):
    org: str


class Org(NamedOrg):
    retention_days: int | None
    workspaces: list[str]


@operator_action("getOrg")
def get_org(request: NamedOrg, store: Store) -> Org:
    """Show an org's retention and its workspaces."""
    org = check_name(request.org, "org")
    names = [record.name for record in store.workspaces.all() if record.org == org]
    return Org(org=org, retention_days=store.orgs.retention_days(org), workspaces=names)


class SetOrg(NamedOrg):
    retention_days: Days | None
    """For its workspaces that set none themselves. Null unsets it."""
    dry_run: bool = False
    """Give the reply and change nothing."""


class OrgSet(Removal, Org):
    """The counts are for all its workspaces together."""


@operator_action("setOrg")
def set_org(request: SetOrg, store: Store) -> OrgSet:
    """Set an org's retention."""
    org, days = check_name(request.org, "org"), request.retention_days
    records = [record for record in store.workspaces.all() if record.org == org]
    removal = Removal.counting([due_under(store, each, policy_under(store, each, days)) for each in records])
    if not request.dry_run:
        store.orgs.set_retention_days(org, days)
    return OrgSet(
        org=org, retention_days=days, workspaces=[record.name for record in records], **dict(removal)
    )
