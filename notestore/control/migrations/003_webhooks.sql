CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    url TEXT NOT NULL,
    -- Empty for the whole workspace.
    folder TEXT NOT NULL,
    -- Signing needs the secret itself, so it cannot be kept as a hash.
    secret BLOB NOT NULL,
    created INTEGER NOT NULL,
    -- The entry that delivery has come to. The events themselves are read from the log.
    position INTEGER NOT NULL,
    -- Nothing is left to send while the branch points at this commit.
    settled TEXT,
    delivered INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    retry INTEGER,
    UNIQUE (workspace, url, folder)
);
