CREATE TABLE links (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    hash BLOB NOT NULL UNIQUE,
    -- A folder where `note` is null, else the file at which that note must be.
    place TEXT NOT NULL,
    note TEXT,
    label TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER,
    revoked INTEGER
);

CREATE INDEX links_by_workspace ON links (workspace);

CREATE TABLE sign_ins (
    hash BLOB NOT NULL UNIQUE,
    key TEXT NOT NULL REFERENCES keys (prefix) ON DELETE CASCADE,
    expires INTEGER NOT NULL
);

CREATE INDEX sign_ins_by_key ON sign_ins (key);
