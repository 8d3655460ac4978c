CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    plan TEXT NOT NULL,
    org TEXT,
    secret BLOB NOT NULL,
    settings TEXT NOT NULL DEFAULT '{}',
    -- The folders that sources keep, as a JSON list.
    synced TEXT NOT NULL DEFAULT '[]',
    created INTEGER NOT NULL,
    -- New entry ids start above this.
    entry_floor INTEGER NOT NULL DEFAULT 0,
    -- Set before the files go, so that a deletion that was cut short can be finished.
    deleting INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE keys (
    prefix TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    hash BLOB NOT NULL UNIQUE,
    label TEXT NOT NULL,
    role TEXT NOT NULL,
    folder TEXT,
    owner TEXT,
    created INTEGER NOT NULL,
    expires INTEGER,
    revoked INTEGER
);

CREATE INDEX keys_by_workspace ON keys (workspace);
