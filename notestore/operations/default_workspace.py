"""The workspace that a new data folder starts with."""

from notestore.store import Store

DEFAULT = "default"


def create_default(store: Store) -> None:
    """Create `default`, without a key, where there is no workspace at all."""
    if not store.workspaces.all():
        with store.control.transaction():
            if not store.workspaces.all():
                store.create_workspace(DEFAULT)


def first_key(store: Store) -> str | None:
    """Make a master key for `default` if it has never had a key."""
    with store.control.transaction():
        for record in store.workspaces.all():
            if record.name == DEFAULT and not store.keys.of(record.id):
                return store.keys.add(record.id, "master", "master", store.clock())[0]
    return None
