"""The caches of a cluster's nodes, as the operator sees them."""

from notestore.errors import InvalidRequest, NotFound
from notestore.model import Model
from notestore.operations.operation import operator_action
from notestore.store import Store


class ListNodes(Model):
    forget: str | None = None
    """A node whose disk is gone, and which redactions need no longer wait for."""


class Node(Model):
    node: str
    """Its host's name and its data folder."""
    workspaces: int
    outdated: int
    """The copies that may hold what a rewrite or a deletion has removed."""


class Nodes(Model):
    items: list[Node]


@operator_action("listNodes")
def list_nodes(request: ListNodes, store: Store) -> Nodes:
    """List the nodes that have a copy of any workspace."""
    if store.cluster is None:
        raise InvalidRequest(
            "This store is on one machine.", hint="For a cluster, set NOTESTORE_DATABASE_URL."
        )
    if request.forget is not None and not store.cluster.cache.forget(request.forget):
        raise NotFound("No node of that name has a copy.", hint="notestore nodes lists them.")
    found = store.cluster.cache.nodes()
    return Nodes(items=[Node(node=node, workspaces=held, outdated=old) for node, held, old in found])
