CREATE TABLE sources (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    -- The credentials that came in the URL are kept apart from it, so that it can be shown.
    url TEXT NOT NULL,
    user TEXT,
    password TEXT,
    branch TEXT,
    encoding TEXT,
    -- Seconds between scheduled syncs; NULL for none.
    every INTEGER,
    -- Not hashed, since checking a hook's signature needs the secret itself.
    secret TEXT NOT NULL,
    -- The commit that the folder mirrors, and the folder's newest entry once it did.
    tip TEXT,
    entry INTEGER,
    synced INTEGER,
    -- The files of that commit that did not go in, as a JSON list.
    problems TEXT NOT NULL DEFAULT '[]',
    tried INTEGER,
    error TEXT,
    UNIQUE (workspace, name)
);
